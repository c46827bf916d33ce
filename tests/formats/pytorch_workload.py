"""Runs PyTorch on a GPU, and prints as JSON what it cost and a hash of each result.

usage: pytorch_workload.py first    from `import torch` to the first result
       pytorch_workload.py models   a ResNet's training step, and a Llama's generation
"""

import hashlib
import json
import os
import resource
import sys
import time
from pathlib import Path

os.environ["CUBLAS_WORKSPACE_CONFIG"] = ":4096:8"
start = time.perf_counter()
import torch  # noqa: E402


def digest(tensors):
    total = hashlib.sha256()
    for tensor in tensors:
        total.update(tensor.detach().cpu().reshape(-1).view(torch.uint8).numpy().tobytes())
    return total.hexdigest()[:16]


def first():
    values = torch.arange(1024, device="cuda", dtype=torch.float32)
    result = (values.sin() + 1).sum().item()
    return {"seconds": time.perf_counter() - start, "result": result}


def resnet_step():
    import torchvision

    torch.manual_seed(0)
    model = torchvision.models.resnet50().cuda()
    optimiser = torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
    images = torch.randn(16, 3, 224, 224, device="cuda")
    loss = torch.nn.functional.cross_entropy(model(images), torch.arange(16, device="cuda"))
    loss.backward()
    optimiser.step()
    return digest([loss, *model.state_dict().values()])


def llama_generation():
    from transformers import LlamaConfig, LlamaForCausalLM

    torch.manual_seed(0)
    config = LlamaConfig(
        hidden_size=1024,
        intermediate_size=2816,
        num_hidden_layers=4,
        num_attention_heads=8,
        num_key_value_heads=2,
    )
    with torch.device("cuda"):
        model = LlamaForCausalLM(config).bfloat16().eval()
    output = model.generate(
        torch.randint(3, config.vocab_size, (2, 64), device="cuda"),
        max_new_tokens=32,
        do_sample=False,
        pad_token_id=0,
        output_logits=True,
        return_dict_in_generate=True,
    )
    return digest([output.sequences, *output.logits])


def models():
    torch.backends.cudnn.deterministic = True
    return {"resnet": resnet_step(), "llama": llama_generation()}


report = {"first": first, "models": models}[sys.argv[1]]()
report["peak_mib"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
report["gpu_mib"] = (torch.cuda.mem_get_info()[1] - torch.cuda.mem_get_info()[0]) / 2**20
maps = Path("/proc/self/maps").read_text().split()
report["library"] = next(word for word in maps if word.endswith("/libtorch_cuda.so"))
print(json.dumps(report))
