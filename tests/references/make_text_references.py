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


def write_text_references():
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    write_tokenizers()
    write_models()
