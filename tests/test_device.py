"""Which device a fit takes. Without a card, the CPU and Triton's interpreter stand in for one."""

from types import SimpleNamespace

import pytest
import torch
from logs import TINY, shop_split

import gtnrec
from gtnrec.fitting import device
from gtnrec.kernels.cpu.backend import CpuBackend
from gtnrec.nn import layers

TRAIN, TEST = shop_split()


def pretend_card(monkeypatch, free):
    monkeypatch.setattr(device, "torch", SimpleNamespace(cuda=SimpleNamespace(is_available=lambda: True)))
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda _: (free, free))
    for name in ("memory_reserved", "memory_allocated"):
        monkeypatch.setattr(torch.cuda, name, lambda _: 0)


def test_a_card_that_is_too_small_is_passed_over_or_refused_before_training(monkeypatch, capsys):
    pretend_card(monkeypatch, free=1e8)
    assert gtnrec.fit(TRAIN, **TINY | {"quiet": False}).info()["device"] == "cpu"
    assert "which has 0.1 GB free" in capsys.readouterr().err
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    with pytest.raises(gtnrec.InputError, match="GB of memory on the GPU"):
        gtnrec.fit(TRAIN, device="cuda", **TINY)


def test_a_card_that_fails_the_self_check_is_passed_over_with_a_notice(monkeypatch, capsys):
    def fail(_):
        raise ImportError("No module named 'triton'")

    pretend_card(monkeypatch, free=1e11)
    monkeypatch.setattr(device, "self_check", fail)
    assert gtnrec.fit(TRAIN, **TINY | {"quiet": False}).info()["device"] == "cpu"
    assert "Using the CPU, as the GPU cannot do this work. No module" in capsys.readouterr().err


@pytest.mark.skipif(torch.cuda.is_available(), reason="Triton's interpreter is off")
@pytest.mark.parametrize("is_broken", [False, True])
def test_the_self_check_passes_the_triton_kernels_and_catches_a_wrong_one(monkeypatch, is_broken):
    gpu = pytest.importorskip("gtnrec.kernels.gpu")
    monkeypatch.setattr(gpu.GpuBackend, "rows", 64)

    def backend_for(graph, on):
        if on.index is None:
            return CpuBackend(graph)
        backend = gpu.GpuBackend(graph, on)
        backend._weight = backend._weight * (1.2 if is_broken else 1)
        return backend

    small_work = device._small_work

    def on_either(name):
        on = torch.device(name)
        monkeypatch.setattr(layers, "backend_for", lambda graph, _: backend_for(graph, on))
        return small_work(name)

    monkeypatch.setattr(device, "_small_work", on_either)
    if is_broken:
        with pytest.raises(ArithmeticError, match="differ"):
            device.self_check.__wrapped__("cpu:0")
    else:
        assert device.self_check.__wrapped__("cpu:0") is None


@pytest.mark.skipif(not torch.cuda.is_available(), reason="it takes a CUDA card")
def test_a_card_is_the_default_and_gives_the_recall_of_the_cpu():
    on_card, on_cpu = (gtnrec.fit(TRAIN, quiet=True, device=name) for name in (None, "cpu"))
    assert on_card.info()["device"] == "cuda"
    assert on_card.evaluate(TEST)["recall"] > 0.9 * on_cpu.evaluate(TEST)["recall"]
