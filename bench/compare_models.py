"""Checks published models and exported ones against `transformers` and `tokenizers`."""

import copy
import random
import subprocess
import tempfile
import unicodedata
from pathlib import Path

import safetensors.torch
import torch
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer
from transformers import AutoModelForCausalLM, AutoTokenizer

from contenders import FUSEGRAD, fusegrad

PUBLISHED = ["openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct"]
PROMPT = "In 1905, a clerk at the patent office in Bern wrote four papers. The first of them"
FORMS = [
    "",
    "--recipe classic --bias --activation gelu_tanh --tokenizer bpe --vocab 300",
    "--recipe classic --separate-head",
    "--activation swiglu --no-qk-norm --key-heads 2 --bias",
    "--activation swiglu --head-size 16 --tied-head",
    "--activation gelu --no-qk-norm --key-heads 1",
]


def varied_text() -> str:
    """Every assigned code point, among letters, digits, endings and all kinds of space."""
    draw = random.Random(0)
    letters = [
        chr(c) for c in range(1, 0x20000) if unicodedata.category(chr(c)) not in ("Cs", "Cn")
    ]
    letters.remove("\r")  # files are read with one kind of line end
    glue = ["", " ", "  ", "\n", "\n\n ", "\t", "a", "The", "7", "2024", "'s", "'LL", "!?", "\xa0"]
    return "".join(letter * draw.randint(1, 2) + draw.choice(glue) for letter in letters)


def logit_error(ours: str, theirs: torch.nn.Module, text: str, folder: Path) -> float:
    subprocess.check_call([Path(FUSEGRAD).with_name("logits"), ours, text, folder / "logits"])
    found = safetensors.torch.load_file(folder / "logits")
    return float((theirs(found["ids"].long()[None]).logits[0] - found["logits"]).abs().max())


def check_published(name: str, folder: Path) -> None:
    ours, text = f"hf:{name}", varied_text()
    ids = Tokenizer.from_file(hf_hub_download(name, "tokenizer.json")).encode(text).ids
    same_ids = fusegrad("tokenize", ours, text=text)["ids"] == [ids]
    model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(name)
    prompt = tokenizer(PROMPT, return_tensors="pt")
    greedy = model.generate(**prompt, max_new_tokens=50, do_sample=False, eos_token_id=None)
    options = ["--temperature", 0, "--tokens", 50]
    written = fusegrad("generate", ours, "--prompt", PROMPT, "--ignore-end", *options)["ids"]
    print(
        f"{name}: the same {len(ids):,} token ids: {same_ids}; "
        f"logits within {logit_error(ours, model, PROMPT, folder):.1e}; "
        f"the same 50 greedy tokens: {written == greedy[0, -50:].tolist()}"
    )
    exact, longer = copy.deepcopy(model).double(), tokenizer.decode(greedy[0])
    own_error = (exact(greedy).logits - model(greedy).logits).abs().max()
    print(
        f"{name}: on those too, within {logit_error(ours, model, longer, folder):.1e}; "
        f"from float64, fusegrad is {logit_error(ours, exact, longer, folder):.1e} "
        f"and transformers {own_error:.1e}"
    )
    if tokenizer.chat_template:
        question = "Name three rivers."
        messages = [{"role": "user", "content": question}]
        prompt = tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, return_tensors="pt"
        )
        greedy = model.generate(**prompt, max_new_tokens=50, do_sample=False)
        reply = tokenizer.decode(
            greedy[0, prompt["input_ids"].shape[1] :], skip_special_tokens=True
        )
        said = fusegrad("chat", ours, *options, text=question)["messages"][-1]["content"]
        print(f"{name}: the same reply in a chat: {said == reply}")


def check_exported(form: str, folder: Path) -> None:
    trained, exported, text = folder / "trained", folder / "exported", Path(__file__)
    fusegrad("train", "gpt", text, "--out", trained, "--force", "--steps", 30, *form.split())
    fusegrad("export", trained, "--out", exported, "--force", "--format", "huggingface")
    model, report = AutoModelForCausalLM.from_pretrained(exported, output_loading_info=True)
    start = text.read_text()[:60]
    ids = AutoTokenizer.from_pretrained(exported)(start)["input_ids"]
    print(
        f"exported as {type(model).__name__}: all weights used: {not any(report.values())}; "
        f"the same token ids: {fusegrad('tokenize', trained, start)['ids'] == [ids]}; "
        f"logits within {logit_error(str(trained), model, start, folder):.1e}"
    )


def compare_models(names: list[str]) -> None:
    torch.set_grad_enabled(False)
    with tempfile.TemporaryDirectory() as folder:
        for name in names or PUBLISHED:
            check_published(name, Path(folder))
        for form in FORMS:
            check_exported(form, Path(folder))
