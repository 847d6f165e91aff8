"""Python's calls name, type and describe their arguments, and errors name them as the caller does."""

import inspect

import pytest
from logs import POPULARITY, frame

import gtnrec

LOG = frame((1, 1), (1, 2), (2, 1), columns=("who", "what"))


@pytest.mark.parametrize("call", [gtnrec.fit, gtnrec.update, gtnrec.compare, gtnrec.audit])
def test_each_argument_has_a_name_a_type_and_a_description(call):
    parameters = inspect.signature(call).parameters
    assert {"log", "user_col", "threads", "quiet"} <= set(parameters)
    for name, parameter in parameters.items():
        assert parameter.kind != parameter.VAR_KEYWORD
        assert parameter.annotation is not parameter.empty
        assert f"\n{name} : " in call.__doc__


def test_errors_name_keywords_in_python_and_flags_in_the_command(run):
    LOG.to_csv("log.csv", index=False)
    assert "Give --user-col its name" in run("fit log.csv -o m.gtn", status=2).err
    with pytest.raises(gtnrec.InputError, match="Give user_col its name"):
        gtnrec.fit("log.csv")


def test_the_class_and_the_version_are_public(run):
    assert isinstance(gtnrec.fit(LOG, user_col="who", item_col="what", **POPULARITY), gtnrec.Recommender)
    assert run("--version").out == f"gtnrec {gtnrec.__version__}\n"
