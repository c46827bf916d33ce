"""Whole models of Hugging Face Transformers."""

import copy

import pytest
import torch

import rocm_ck.torch

transformers = pytest.importorskip("transformers")


def count_attention(model, **inputs):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        model(**inputs)
    return sum(event.name == "aten::scaled_dot_product_attention" for event in profile.events())


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
def test_distilgpt2_writes_the_same_text(device, dtype):
    name = "distilbert/distilgpt2"
    try:
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
        model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=dtype).to(device)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    tokenizer.pad_token = tokenizer.eos_token
    prompts = ["The capital of France is", "One, two, three, four, five, six,"]
    inputs = tokenizer(prompts, padding=True, return_tensors="pt").to(device)
    texts = []
    for attention, calls in (("sdpa", 6), (rocm_ck.torch.register_transformers(), 0)):
        model.set_attn_implementation(attention)
        assert count_attention(model, **inputs) == calls
        texts.append(tokenizer.batch_decode(model.generate(**inputs, max_new_tokens=8)))
    assert texts[0] == texts[1]


@pytest.mark.parametrize("padded", [False, True])
def test_llama_is_as_accurate_as_stock(device, padded):
    torch.manual_seed(0)
    config = transformers.LlamaConfig(
        vocab_size=96,
        hidden_size=256,
        intermediate_size=192,
        num_hidden_layers=2,
        num_attention_heads=4,
        num_key_value_heads=2,
    )
    stock = transformers.LlamaForCausalLM(config).to(device, torch.bfloat16)
    exact, ours = copy.deepcopy(stock).float(), rocm_ck.torch.replace_layers(copy.deepcopy(stock))
    ours.set_attn_implementation(rocm_ck.torch.register_transformers())
    moved = [each for each in ours.modules() if type(each).__module__.startswith("rocm_ck")]
    assert len(moved) == 2 * 9 + 2 and ours.state_dict().keys() == stock.state_dict().keys()

    ids = torch.randint(96, (2, 12), device=device)
    mask = torch.ones_like(ids)
    mask[0, : 3 * padded] = 0
    labels = ids.masked_fill(mask.roll(1, 1) * mask == 0, -100)

    def outcome(model):
        output = model(ids, mask, labels=labels)
        output.loss.backward()
        gradients = torch.cat([each.grad.flatten() for each in model.parameters()])
        with torch.no_grad():
            cache = model(ids[:, :-1], mask[:, :-1]).past_key_values
            last = model(ids[:, -1:], mask, past_key_values=cache).logits
        return output.logits[mask.bool()].float(), gradients.float(), last.float()

    for right, theirs, own in zip(*map(outcome, (exact, stock, ours)), strict=True):
        assert (own - right).norm() < 1.25 * (theirs - right).norm()


def test_a_norm_of_another_kind_is_left_alone():
    from transformers.models.llama.modeling_llama import LlamaRMSNorm

    class ShiftedRMSNorm(LlamaRMSNorm):
        def forward(self, x):
            return super().forward(x) + x

    model = rocm_ck.torch.replace_layers(torch.nn.Sequential(ShiftedRMSNorm(8), LlamaRMSNorm(8)))
    assert [type(each).__name__ for each in model] == ["ShiftedRMSNorm", "RMSNorm"]
