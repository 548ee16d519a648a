"""Trains a small convolutional network on random images under torch.profiler.

On a GPU it starves the device: the host augments the images one by one, copies them from pageable
memory and waits for the loss after every step. As several ranks on the CPU it has a straggler:
the last rank gets larger images, and the others wait for its gradients.
"""

import argparse
import os

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.profiler import ProfilerActivity, profile, record_function, schedule

CLASSES = 10
WAIT_STEPS, WARMUP_STEPS, ACTIVE_STEPS = 2, 2, 4


def conv_block(channels_in: int, channels_out: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels_in, channels_out, kernel_size=3, padding=1, bias=False),
        nn.BatchNorm2d(channels_out),
        nn.ReLU(),
        nn.MaxPool2d(2),
    )


def make_model(width: int) -> nn.Module:
    return nn.Sequential(
        conv_block(3, width),
        conv_block(width, 2 * width),
        conv_block(2 * width, 4 * width),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
        nn.Linear(4 * width, CLASSES),
    )


def augment(image: Tensor) -> Tensor:
    mirrored = image.flip(-1)
    return mirrored + 0.05 * torch.randn_like(mirrored)


def load_batch(batch_size: int, side: int) -> tuple[Tensor, Tensor]:
    images = torch.rand(batch_size, 3, side, side)
    return torch.stack([augment(image) for image in images]), torch.randint(CLASSES, (batch_size,))


def train_step(
    model: nn.Module, optimizer: torch.optim.Optimizer, device: str, batch_size: int, side: int
) -> float:
    with record_function("load_batch"):
        images, labels = load_batch(batch_size, side)
    with record_function("to_device"):
        images, labels = images.to(device), labels.to(device)
    with record_function("forward"):
        loss = nn.functional.cross_entropy(model(images), labels)
    with record_function("backward"):
        loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    with record_function("log_loss"):
        return loss.item()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trace", help="the file to write")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parser.parse_args()
    on_gpu = arguments.device == "cuda"

    torch.manual_seed(0)
    width, batch_size, side = (128, 16, 160) if on_gpu else (16, 16, 48)
    model = make_model(width).to(arguments.device)
    if "RANK" in os.environ:
        rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        # The ranks meet through a file, because the default TCP store listens on every interface.
        store = dist.FileStore("rendezvous", world_size)
        dist.init_process_group("gloo", store=store, rank=rank, world_size=world_size)
        model = nn.parallel.DistributedDataParallel(model)
        if rank == world_size - 1:
            side = 80
    optimizer = torch.optim.AdamW(model.parameters())

    with profile(
        activities=[ProfilerActivity.CPU, *([ProfilerActivity.CUDA] if on_gpu else [])],
        schedule=schedule(wait=WAIT_STEPS, warmup=WARMUP_STEPS, active=ACTIVE_STEPS, repeat=1),
        on_trace_ready=lambda finished: finished.export_chrome_trace(arguments.trace),
        record_shapes=True,
        profile_memory=True,
        with_stack=on_gpu,
    ) as profiler:
        for step in range(WAIT_STEPS + WARMUP_STEPS + ACTIVE_STEPS):
            loss = train_step(model, optimizer, arguments.device, batch_size, side)
            print(f"step {step}: loss {loss:.3f}")
            profiler.step()

    if dist.is_initialized():
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
