"""The Python package against stock PyTorch, taking turns in one process.

usage: python3 python_calls.py [import] [calls] [llama]    with rocm_ck installed, or on PYTHONPATH
"""

import copy
import statistics
import subprocess
import sys
import time

import torch
import torch.nn.functional as F

import rocm_ck as ck
import rocm_ck.torch


def medians(works, repeats, rounds, waits):
    """Seconds for each. Without `waits`, only the host's time counts."""
    times = [[] for _ in works]
    for _ in range(rounds + 1):
        for work, own in zip(works, times, strict=True):
            torch.cuda.synchronize()
            start = time.perf_counter()
            for _ in range(repeats):
                work()
            if waits:
                torch.cuda.synchronize()
            own.append((time.perf_counter() - start) / repeats)
    return [statistics.median(own[1:]) for own in times]


def report(name, theirs, ours, unit):
    theirs, ours = (each * {"us": 1e6, "ms": 1e3}[unit] for each in (theirs, ours))
    print(f"{name:28} PyTorch {theirs:8.2f} {unit}, ours {ours:8.2f}: {ours / theirs:.2f}")


def importing():
    script = "import numpy, timeit; print(timeit.timeit('import rocm_ck', number=1))"
    times = [float(subprocess.check_output([sys.executable, "-c", script])) for _ in range(5)]
    print(f"import rocm_ck, after NumPy: {statistics.median(times) * 1e3:.1f} ms")


def calls():
    x, q = (torch.randn(s, device="cuda").bfloat16() for s in ((64, 64), (1, 4, 64, 64)))
    row = x[0]
    for name, theirs, ours, arguments in (
        ("mm", torch.mm, ck.mm, (x, x)),
        ("matmul", torch.matmul, ck.matmul, (x, x)),
        ("linear", F.linear, ck.linear, (x, x, row)),
        ("rms_norm", F.rms_norm, ck.rms_norm, (x, (64,), row)),
        ("attention", F.scaled_dot_product_attention, ck.scaled_dot_product_attention, (q, q, q)),
    ):
        works = [lambda f=f, given=arguments: f(*given) for f in (theirs, ours)]
        report(f"host time of {name}", *medians(works, 300, 7, False), "us")


def llama():
    """Four layers of Llama 3.2 1B's shape."""
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=32000,
        hidden_size=2048,
        intermediate_size=8192,
        num_hidden_layers=4,
        num_attention_heads=32,
        num_key_value_heads=8,
    )
    with torch.device("cuda"):
        stock = LlamaForCausalLM(config).bfloat16()
    ours = rocm_ck.torch.replace_layers(copy.deepcopy(stock))
    ours.set_attn_implementation(rocm_ck.torch.register_transformers())
    ids = torch.randint(32000, (4, 2048), device="cuda")

    def train(model, batch):
        model.zero_grad()
        output = model(batch, labels=batch, use_cache=False)
        output.loss.backward()
        return output.logits

    def outcome(model):
        logits = train(model, ids[:1, :512]).detach().float()
        return logits, torch.cat([each.grad.flatten() for each in model.parameters()]).float()

    outcomes = map(outcome, (copy.deepcopy(stock).float(), stock, ours))
    for name, right, *others in zip(("logits", "gradients"), *outcomes, strict=True):
        theirs, own = ((each - right).norm().item() / right.norm().item() for each in others)
        print(f"error of {name} against float32: PyTorch {theirs:.5f}, ours {own:.5f}")
    for batch in (ids, ids[:1, :512]):
        works = [lambda m=model, b=batch: train(m, b) for model in (stock, ours)]
        report(f"training, {tuple(batch.shape)}", *medians(works, 1, 5, True), "ms")
    options = {"min_new_tokens": 16, "max_new_tokens": 16, "do_sample": False, "pad_token_id": 0}
    prompt = ids[:1, :512]
    options["attention_mask"] = torch.ones_like(prompt)
    works = [lambda m=model: m.generate(prompt, **options) for model in (stock, ours)]
    report("16 tokens after 512", *medians(works, 1, 3, True), "ms")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("import", "calls", "llama"):
        {"import": importing, "calls": calls, "llama": llama}[part]()
