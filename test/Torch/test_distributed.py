"""The backend under PyTorch's own parallelism, with two processes over gloo on loopback."""

import copy
import sys

import torch
from torch import distributed, nn
from torch.testing import assert_close

from support.torch_compile import build, start_python


def test_two_processes(tmp_path):
    store = tmp_path / "store"
    workers = [start_python(__file__, rank, store, GLOO_SOCKET_IFNAME="lo") for rank in range(2)]
    try:
        assert [worker.wait(timeout=600) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()


class Mlp(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.up, self.down = nn.Linear(16, 32), nn.Linear(32, 16)

    def forward(self, x):
        return self.down(nn.functional.gelu(self.up(x)))


def check_data_parallel(rank):
    model, batch = Mlp(), torch.randn(2, 8, 16)
    twin = copy.deepcopy(model)
    compiled, report = build(nn.parallel.DistributedDataParallel(model), fullgraph=False)
    compiled(batch[rank]).square().mean().backward()
    twin(batch).square().mean().backward()
    assert_close(*([p.grad for p in each.parameters()] for each in (model, twin)))
    assert report.count("addmm") == (2, 0) and report.backward.count("mm") == (3, 0), report


def check_tensor_parallel():
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import parallel

    model, x = Mlp(), torch.randn(8, 16)
    twin = copy.deepcopy(model)
    plan = {"up": parallel.ColwiseParallel(), "down": parallel.RowwiseParallel()}
    compiled, report = build(
        parallel.parallelize_module(model, init_device_mesh("cpu", (2,)), plan)
    )
    results = compiled(x), twin(x)
    assert_close(*results)
    for result in results:
        result.square().sum().backward()
    gradients = [p.grad.full_tensor() for p in model.parameters()]
    assert_close(gradients, [p.grad for p in twin.parameters()])
    assert report.count("addmm") == (2, 0) and report.backward.count("mm") == (3, 0), report
    assert report.count("all_reduce") == (0, 1)


if __name__ == "__main__":
    rank, store = int(sys.argv[1]), distributed.FileStore(sys.argv[2], 2)
    distributed.init_process_group("gloo", rank=rank, world_size=2, store=store)
    check_data_parallel(rank)
    check_tensor_parallel()
    distributed.destroy_process_group()
