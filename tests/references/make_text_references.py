"""Small random models from `transformers`, and token ids from `tokenizers`."""

import json
import shutil
from pathlib import Path

import torch
import transformers
from safetensors.torch import save_file
from tokenizers import Regex, Tokenizer, decoders, models, normalizers, pre_tokenizers, trainers

FOLDER = Path(__file__).parent / "huggingface"
TEXTS = [
    "It's 2024: they'd've PAID $1,234.50  for  naïve   cafés...\n\n\tWE'LL see \r\n",
    "e\u0301 \u00e9 日本語のテキスト, русский текст; ١٢٣ ½ 👩‍👩‍👧 🇳🇴\u00a0\u180e\u2028 x\x00y  ",
    "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa<think>the the</think> the",
    "",
]
WORDS = (
    r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}"
    r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)


def write_tokenizers():
    bytes_only = pre_tokenizers.ByteLevel(add_prefix_space=False, use_regex=False)
    plain = pre_tokenizers.ByteLevel(add_prefix_space=False)
    forms = {
        "plain": plain,
        "spaced": pre_tokenizers.ByteLevel(add_prefix_space=True),
        "digits": pre_tokenizers.Sequence([pre_tokenizers.Digits(True), plain]),
        "split": pre_tokenizers.Sequence(
            [pre_tokenizers.Split(Regex(WORDS), "isolated"), bytes_only]
        ),
    }
    expected = {"texts": TEXTS}
    for name, form in forms.items():
        tokenizer = Tokenizer(models.BPE(ignore_merges=name == "split"))
        tokenizer.pre_tokenizer, tokenizer.decoder = form, decoders.ByteLevel()
        specials = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
        alphabet = pre_tokenizers.ByteLevel.alphabet()
        trainer = trainers.BpeTrainer(
            vocab_size=320, initial_alphabet=alphabet, special_tokens=specials
        )
        tokenizer.train_from_iterator(TEXTS, trainer)
        if name == "split":
            tokenizer.normalizer = normalizers.NFC()
            tokenizer.add_tokens(["<think>", "</think>"])
        tokenizer.save(str(FOLDER / f"{name}.json"), pretty=False)
        expected[name] = [tokenizer.encode(text).ids for text in TEXTS]
    (FOLDER / "ids.json").write_text(json.dumps(expected) + "\n")


def write_models():
    sizes = {
        "vocab_size": 324,
        "hidden_size": 8,
        "num_hidden_layers": 2,
        "max_position_embeddings": 16,
    }
    llama = sizes | {"num_attention_heads": 4, "num_key_value_heads": 2, "intermediate_size": 12}
    rope = {"rope_type": "default", "rope_theta": 50.0}
    configs = {
        "gpt2": transformers.GPT2Config(**sizes, num_attention_heads=2),
        "llama": transformers.LlamaConfig(**llama, head_dim=6, rope_parameters=rope),
        "qwen2": transformers.Qwen2Config(**llama, tie_word_embeddings=True),
        "apertus": transformers.ApertusConfig(**llama, hidden_act="relu2", rope_parameters=rope),
    }
    torch.manual_seed(0)
    ids = torch.randint(3, 320, (1, 11))
    for name, config in configs.items():
        model = transformers.AutoModelForCausalLM.from_config(config, attn_implementation="eager")
        for parameter in model.parameters():
            parameter.data.normal_(0, 0.5)
        model.bfloat16().save_pretrained(
            FOLDER / name, max_shard_size="8KB" if name == "llama" else "1MB"
        )
        (FOLDER / name / "generation_config.json").unlink()
        model = transformers.AutoModelForCausalLM.from_pretrained(
            FOLDER / name, dtype=torch.float64, attn_implementation="eager"
        )
        output = model(ids, output_attentions=True, output_hidden_states=True)
        expected = {
            "ids": ids[0].int(),
            "logits": output.logits[0, -2:],
            "attention": output.attentions[1][0],
            "hidden": torch.stack(output.hidden_states)[:, 0],
        }
        save_file(
            {key: value.detach().contiguous() for key, value in expected.items()},
            FOLDER / f"{name}.safetensors",
        )


def write_classifier():
    """The classifier's network, written out as its description has it."""
    torch.manual_seed(0)
    functional, weights = torch.nn.functional, {}

    def weight(name, *shape):
        return weights.setdefault(f"weights.{name}", torch.randn(shape) * 0.4).double()

    def linear(name, x, outputs, bias=True):
        return x @ weight(f"{name}.weight", outputs, x.shape[-1]).T + (
            weight(f"{name}.bias", outputs) if bias else 0
        )

    def norm(name, x, bias=True):
        scaled = functional.layer_norm(x, x.shape[-1:]) * weight(f"{name}.weight", x.shape[-1])
        return scaled + (weight(f"{name}.bias", x.shape[-1]) if bias else 0)

    rows, signs = torch.randint(256, (2, 10)), (torch.randint(2, (2, 10)) * 2 - 1) / 5
    ids, lengths = torch.randint(40, (2, 6)), torch.tensor([6, 2])
    ngrams = norm(
        "ngrams.norm", (weight("ngrams.table.weight", 256, 16)[rows] * signs[..., None]).sum(1)
    )
    pooled = []
    for own, length in zip(ids, lengths, strict=True):
        x = linear("tokens.projection", weight("tokens.pieces.weight", 40, 8)[own[:length]], 16)
        x = x + weight("tokens.positions.weight", 6, 16)[:length]
        block = "tokens.blocks.0."
        q, k, v = (
            linear(block + "attention.qkv", norm(block + "norm1", x, False), 48, False)
            .view(-1, 3, 2, 8)
            .permute(1, 2, 0, 3)
        )
        x = x + linear(
            block + "attention.out",
            functional.scaled_dot_product_attention(q, k, v).transpose(0, 1).flatten(1),
            16,
            False,
        )
        x = x + linear(
            block + "down",
            functional.gelu(linear(block + "up", norm(block + "norm2", x, False), 24, False)),
            16,
            False,
        )
        x = norm("tokens.norm", x)
        scores = linear("tokens.key", x.tanh(), 16, False) @ weight("tokens.query", 16) / 4
        pooled.append(norm("tokens.pooled_norm", scores.softmax(0) @ x))
    logits = (
        linear(
            "out",
            functional.gelu(linear("hidden", torch.cat([ngrams, torch.stack(pooled)], 1), 32)),
            3,
        )
        / 2
    )
    inputs = {"rows": rows.int(), "signs": signs, "ids": ids.int(), "lengths": lengths.int()}
    expected = {"logits": logits, "weights.temperature": torch.tensor(2.0)}
    save_file(weights | inputs | expected, FOLDER.parent / "classifier.safetensors")


def write_text_references():
    write_classifier()
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    write_tokenizers()
    write_models()
