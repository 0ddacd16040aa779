"""A rehearsal of the GPU kit's parts that need PyTorch."""

import torch

from kit.harness import contest, cuda_tensors
from kit.suites import peers
from kit.suites.layer import layer


def test_the_checks_that_need_no_gpu(capsys):
    status, output = cuda_tensors.main("cpu"), capsys.readouterr().out
    assert status == 0, output
    assert output.count(": passed") >= 5


def test_a_layer_in_pytorch_passes_the_check_that_a_wrong_one_fails():
    [problem] = layer(tiny=True)
    operands, eager = contest.make_operands(problem, "cpu"), peers.eager(problem)
    assert contest.is_right(problem, lambda _: eager(*operands), operands)
    # Reversed tokens are what a mask on the wrong side would give.
    x, *weights = operands[0]
    wrong = torch.flip(eager([x.flip(1), *weights], operands[1]), [1])
    assert not contest.is_right(problem, lambda _: wrong, operands)
