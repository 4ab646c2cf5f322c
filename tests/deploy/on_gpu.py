"""Programs for hardware.sh, which runs each under `vramsim deploy`: on_gpu.py NAME"""

import random
import sys
import tempfile
import threading

import torch
from torch import nn

MIB = 1 << 20
LONG = 1 << 29  # clock cycles: some tenths of a second


def block(mib, value=0):
    return torch.full((mib * MIB,), value, dtype=torch.uint8, device="cuda")


def limit_to(mib):
    torch.cuda.set_per_process_memory_fraction((mib + 1) * MIB / torch.cuda.mem_get_info()[1])


def raises(kind, part, action):
    try:
        action()
    except kind as error:
        assert part in str(error), error
    else:
        raise AssertionError("nothing was raised")


def statistics():
    kept = block(6), torch.empty(100, dtype=torch.uint8, device="cuda")
    assert torch.cuda.memory_allocated() == torch.accelerator.memory_allocated() == 6 * MIB + 512
    assert torch.cuda.memory_reserved() == 8 * MIB
    assert sum(each["allocated_size"] for each in torch.cuda.memory_snapshot()) == 6 * MIB + 512
    assert "Allocated memory" in torch.cuda.memory_summary()
    with torch.profiler.profile(profile_memory=True) as profile:
        block(4)
    assert max(event.device_memory_usage for event in profile.events()) == 4 * MIB
    del kept
    torch.cuda.empty_cache()
    assert (torch.cuda.memory_reserved(), torch.cuda.max_memory_reserved()) == (0, 12 * MIB)
    torch.cuda.reset_peak_memory_stats()
    assert torch.cuda.max_memory_reserved() == 0


def late_copy(source, target, stream):
    """The host is far ahead by the time that `stream` reads `source`."""
    target.copy_(source).zero_()  # loading a kernel would wait for the GPU
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        torch.cuda._sleep(LONG)
        target.copy_(source)


def record_stream():
    side, source, target = torch.cuda.Stream(), block(64, 1), block(64)
    late_copy(source, target, side)
    address = source.data_ptr()
    source.record_stream(side)
    del source
    assert block(64, 2).data_ptr() != address and not side.query()
    torch.cuda.synchronize()
    assert target.min() == target.max() == 1


def pending_on_a_full_card():
    """The streams wait for the late copy, and the host does not."""
    limit_to(132)
    side, source, target = torch.cuda.Stream(), block(64, 1), block(64)
    late_copy(source, target, side)
    address = source.data_ptr()
    source.record_stream(side)
    del source
    assert block(64, 2).data_ptr() == address and not side.query()
    torch.cuda.synchronize()
    assert target.min() == target.max() == 1


def loan():
    """A full card makes one stream take what another has freed, but not yet finished with."""
    limit_to(132)
    side, target = torch.cuda.Stream(), block(64)
    with torch.cuda.stream(side):
        source = block(64, 1)
    late_copy(source, target, side)
    address = source.data_ptr()
    del source
    assert block(64, 2).data_ptr() == address and not side.query()
    torch.cuda.synchronize()
    assert target.min() == target.max() == 1


def views():
    """No hole holds the request, so pages get an alias while a copy from one of them is queued."""
    limit_to(196)
    source, target, last = block(64, 1), block(64), block(64)
    late_copy(source, target, torch.cuda.current_stream())
    del source, last
    large = block(128, 2)
    assert not torch.cuda.current_stream().query()
    assert target.min() == target.max() == 1 and large.min() == large.max() == 2
    assert large.cpu().min() == 2
    del large
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() == 64 * MIB


def threads():
    limit_to(400)
    results = []

    def work(number):
        chance, wrong = random.Random(number), torch.zeros((), device="cuda")
        torch.cuda.synchronize()
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(400):
                mine = block(chance.randint(1, 48), number)
                torch.cuda._sleep(20000)
                wrong += (mine.min() != number) | (mine.max() != number)
                del mine
                block(chance.randint(1, 16), 99)
            results.append(wrong.item())

    workers = [threading.Thread(target=work, args=(number,)) for number in range(8)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert results == [0] * 8, results


def graphs():
    """A graph that forks, and whose pool must outlast a flush and a full card."""
    limit_to(400)
    inputs, side, graph = block(32, 1), torch.cuda.Stream(), torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        doubled, main = inputs * 2, torch.cuda.current_stream()
        side.wait_stream(main)
        with torch.cuda.stream(side):
            tripled = doubled + inputs
        doubled.record_stream(side)
        del doubled
        other = inputs * 5
        main.wait_stream(side)
        output = tripled + other
        del tripled, other
    torch.cuda.empty_cache()
    raises(torch.OutOfMemoryError, "CUDA out of memory", lambda: block(300))
    bystander = block(200, 7)
    graph.replay()
    assert output.min() == output.max() == 8 and bystander.min() == bystander.max() == 7


def many_graphs():
    inputs = block(2, 1)
    for number in range(1100):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            output = inputs + number % 100
        graph.replay()
        assert output[0] == 1 + number % 100
    assert torch.cuda.max_memory_reserved() < 32 * MIB


def living_graphs():
    inputs, kept = block(2, 1), []
    for _ in range(700):
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            kept.append((graph, inputs + 1, inputs[:8] + 1))
    graph.replay()
    assert kept[-1][1][0] == 2


def mem_pool():
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        address = block(8).data_ptr()
    assert block(8).data_ptr() != address
    del pool
    torch.cuda.empty_cache()
    assert torch.cuda.memory_reserved() == 0


def graph_trees():
    """Its branches make torch.compile go back to saved states of the pool."""

    def branching(inputs, takes_first):
        hidden = (inputs @ inputs).tanh()
        torch._dynamo.graph_break()
        return (hidden @ inputs).sin() if takes_first else (hidden + inputs).cos() @ hidden

    compiled = torch.compile(branching, mode="reduce-overhead")
    for step in range(12):
        torch.compiler.cudagraph_mark_step_begin()
        inputs = torch.rand(1024, 1024, device="cuda") / 100
        got = compiled(inputs, step % 3 == 0)
        torch.testing.assert_close(got, branching(inputs, step % 3 == 0), atol=1e-3, rtol=1e-3)
    assert torch._inductor.cudagraph_trees.get_manager(0).debug_checkpointing_counter > 0


def cudnn_benchmark():
    limit_to(1000)
    torch.backends.cudnn.benchmark = True
    layer, inputs = nn.Conv2d(64, 64, 3), torch.rand(16, 64, 64, 64)
    expected = layer(inputs)
    got = layer.cuda()(inputs.cuda())
    got.sum().backward()
    torch.testing.assert_close(got.cpu(), expected, atol=1e-2, rtol=1e-2)


def distributed():
    from torch.distributed.fsdp import fully_shard

    with tempfile.TemporaryDirectory() as folder:
        torch.distributed.init_process_group("nccl", f"file://{folder}/store", rank=0, world_size=1)
        data = torch.utils.data.DataLoader(torch.rand(64, 512), 8, num_workers=2, pin_memory=True)
        for wrap in nn.parallel.DistributedDataParallel, fully_shard:
            model = wrap(nn.Sequential(nn.Linear(512, 512), nn.Linear(512, 512)).cuda())
            optimizer, losses = torch.optim.SGD(model.parameters(), 0.5), []
            for batch in data:
                losses.append(model(batch.cuda(non_blocking=True)).square().mean())
                losses[-1].backward()
                optimizer.step()
                optimizer.zero_grad()
            assert losses[-1] < losses[0]
        torch.distributed.destroy_process_group()


def full_card():
    kept = []
    raises(torch.OutOfMemoryError, "Tried to allocate", lambda: block(1 << 30))

    def fill():
        while True:
            kept.append(block(1024, 3))

    raises(torch.OutOfMemoryError, "Tried to allocate 1024.00 MiB", fill)
    del kept[::2]
    assert block(3072, 4)[-1] == 4 and kept[0][-1] == 3


def refusals():
    raises(NotImplementedError, "(IPC)", block(1).untyped_storage()._share_cuda_)
    raises(NotImplementedError, "history", torch.cuda.memory._record_memory_history)


if __name__ == "__main__":
    assert torch.cuda.get_allocator_backend() == "vramsim"
    globals()[sys.argv[1]]()
