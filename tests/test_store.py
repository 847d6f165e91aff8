import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from logs import TINY, assert_same_lists
from safetensors.numpy import save_file

import gtnrec
from gtnrec.evaluation.shop import generate_shop
from gtnrec.io import store
from gtnrec.io.files import Access

RELEASED_FORMATS = [1]


@pytest.fixture(scope="module")
def model():
    return gtnrec.fit(generate_shop(60).assign(weight=lambda log: 1 + log.index % 3), **TINY)


@pytest.fixture
def saved(model, tmp_path):
    model.save(tmp_path / "shop.gtn")
    return tmp_path / "shop.gtn"


def test_the_file_holds_the_history_with_its_times_and_weights(model, saved):
    log = gtnrec.load(saved).log
    for name in ("user", "item", "time", "weight", "item_names"):
        assert len(getattr(log, name))
        np.testing.assert_array_equal(getattr(log, name), getattr(model.log, name))


def test_forgetting_and_a_change_of_stock_need_no_torch(saved):
    script = """
import sys, gtnrec
model = gtnrec.load(sys.argv[1])
stock = model.items[["item_id"]].assign(price=2.5)
model = gtnrec.update(model, forget=model.users[:1], item_features=stock, quiet=True)
assert (model.items["price"] == 2.5).all() and "torch" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script, saved], check=True)


def test_a_new_process_gives_the_same_lists_without_torch(model, saved):
    script = "import gtnrec, sys; m = gtnrec.load(sys.argv[1]); m.similar(); print(m.recommend().to_csv())"
    result = subprocess.run(
        [sys.executable, "-c", script + "; assert 'torch' not in sys.modules", saved],
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert result.stdout.strip() == model.recommend().to_csv().strip()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: data[: len(data) // 2], "cut short"),
        (lambda data: b"", "not a gtnrec model"),
        (lambda data: b"user_id,item_id\n1,2\n", "not a gtnrec model"),
        (lambda data: data[:-999] + bytes([data[-999] ^ 1]) + data[-998:], "damaged"),
        (lambda data: data.replace(b'"F32"', b'"I32"', 1), "damaged"),
        (lambda data: data.replace(b'"gtnrec_format":"2"', b'"gtnrec_format":"9"'), "format 9.*Upgrade"),
    ],
)
def test_a_bad_file_is_refused(saved, damage, cause):
    saved.write_bytes(damage(saved.read_bytes()))
    with pytest.raises(gtnrec.InputError, match=cause):
        gtnrec.load(saved)


def test_other_programs_files_and_missing_files_are_refused(tmp_path):
    save_file({"weight": np.zeros(3)}, tmp_path / "other")
    with pytest.raises(gtnrec.InputError, match="not a gtnrec model"):
        gtnrec.load(tmp_path / "other")
    with pytest.raises(gtnrec.InputError, match="no such file"):
        gtnrec.load(tmp_path / "missing")


def test_a_failed_save_leaves_the_old_file_whole(model, saved, monkeypatch):
    def fill_the_disk(arrays, path, metadata):
        path.write_bytes(b"half")
        raise OSError(28, os.strerror(28))

    before = saved.read_bytes()
    monkeypatch.setattr(store, "save_file", fill_the_disk)
    with pytest.raises(gtnrec.InputError, match="No space"):
        model.save(saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_every_released_format_opens_whole(version):
    path = Path(__file__).parent / "formats" / f"{version}.model"
    model = gtnrec.load(path)
    expected = pd.read_csv(path.with_suffix(".csv"))
    pd.testing.assert_frame_equal(model.recommend(k=3), expected, check_dtype=False, rtol=1e-4)
    assert model.state.parameters.shape == (sum(model.log.shape), 4)
    assert len(model.log.time) == len(model.log.weight) == len(model.log.user)


@pytest.mark.parametrize("version", RELEASED_FORMATS)
def test_every_released_format_takes_baskets_reasons_and_updates(version):
    model = gtnrec.load(Path(__file__).parent / "formats" / f"{version}.model")
    user, item, score = model.recommend(k=1).iloc[0, :3]
    assert model.explain(user, item)["contribution"].sum() == pytest.approx(score, abs=1e-5)
    assert item not in set(model.recommend([user], basket=[item])["item_id"])
    row = {"user_id": user, "item_id": item, "timestamp": "2030-01-01", "weight": 1}
    updated = gtnrec.update(model, pd.DataFrame([row]), quiet=True)
    assert len(updated.recommend([user], k=99)) == len(model.recommend([user], k=99)) - 1


def test_format_1_keeps_its_column_options_and_what_it_set_aside(tmp_path, monkeypatch):
    arrays, record, *_ = store.read(Path(__file__).parent / "formats" / "1.model")
    arrays["history.value"][2] = 0
    record |= {"cleaning_threshold": 0.3, "columns": {"event_col": "kind", "event_weights": "share=2"}}
    record["log"] = ["Columns: user = 'u', item = 'i', time = \"it's sent\", event = 'kind'."]
    with monkeypatch.context() as patch:
        patch.setattr(store, "FORMAT", 1)
        store.write(tmp_path / "old.gtn", arrays, record, Access())
    gtnrec.load(tmp_path / "old.gtn").save(tmp_path / "new.gtn")
    model = gtnrec.load(tmp_path / "new.gtn")
    assert np.flatnonzero(model.state.trust == 0).tolist() == [2]
    assert model.state.reading.options == {"event_col": "kind", "time_col": "it's sent"}
    assert model.state.reading.event_weights == {"share": 2}


@pytest.mark.skipif(sys.platform != "linux", reason="it reads Linux's list of mappings")
def test_a_loaded_model_is_mapped_and_outlives_its_file(model, saved):
    loaded = gtnrec.load(saved)
    assert str(saved) in Path("/proc/self/maps").read_text()
    os.utime(saved, (1, 1))
    assert_same_lists(loaded, model)
    gtnrec.update(loaded, forget=["C0001"], quiet=True).save(saved)
    assert_same_lists(loaded, model)
    saved.unlink()
    assert_same_lists(loaded, model)


def test_overwriting_a_mapped_file_gives_an_error_and_spares_copies(model, saved):
    mapped, private = gtnrec.load(saved), gtnrec.load(saved, memory_map=False)
    unpickled = pickle.loads(pickle.dumps(mapped))
    saved.write_bytes(b"shorter")
    for call in (mapped.recommend, mapped.similar, mapped.info):
        with pytest.raises(gtnrec.InputError, match="overwritten while the model was in use"):
            call()
    assert_same_lists(private, model)
    assert_same_lists(unpickled, model)
