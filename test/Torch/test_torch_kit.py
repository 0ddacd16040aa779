"""A rehearsal of the GPU kit's checks of CUDA tensors."""

from kit import cuda_tensors


def test_the_checks_that_need_no_gpu(capsys):
    status, output = cuda_tensors.main("cpu"), capsys.readouterr().out
    assert status == 0, output
    assert output.count(": passed") >= 5
