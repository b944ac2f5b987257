"""Download GPT-2 (550 MB) from the Hugging Face hub. The registration pins the files by their hashes."""

from pathlib import Path

from huggingface_hub import snapshot_download

snapshot_download(
    "openai-community/gpt2",
    revision="607a30d783dfa663caf39e06633721c8d4cfcd7e",
    allow_patterns=["config.json", "model.safetensors", "tokenizer.json"],
    local_dir=Path(__file__).parent / "weights/gpt2",
)
