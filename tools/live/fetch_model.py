"""Downloads a SmolLM2 model from Hugging Face, and writes it as an 8-bit GGUF file.

Usage: fetch_model.py MODEL REVISION DOWNLOAD_FOLDER OUTPUT

llama.cpp's own converter is not in its package, and needs PyTorch.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

import gguf
import numpy
import safetensors
from huggingface_hub import hf_hub_download

FILES = ["config.json", "tokenizer.json", "model.safetensors"]
QUANTIZATION = gguf.GGMLQuantizationType.Q8_0


def download(model: str, revision: str, folder: Path) -> None:
    try:
        for name in FILES:
            hf_hub_download(model, name, revision=revision, local_dir=folder)
    except Exception as error:
        # The client's errors have no common class. Any other, such as a full disk, is not excused.
        is_from_client = type(error).__module__.startswith(("huggingface_hub", "http"))
        if not is_from_client and not isinstance(error, ConnectionError | TimeoutError):
            raise
        print(f"error: could not download {model}: {error}", file=sys.stderr)
        sys.exit(os.EX_TEMPFAIL)


def describe_model(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    for add, key in [
        (writer.add_block_count, "num_hidden_layers"),
        (writer.add_bos_token_id, "bos_token_id"),
        (writer.add_context_length, "max_position_embeddings"),
        (writer.add_embedding_length, "hidden_size"),
        (writer.add_eos_token_id, "eos_token_id"),
        (writer.add_feed_forward_length, "intermediate_size"),
        (writer.add_head_count, "num_attention_heads"),
        (writer.add_head_count_kv, "num_key_value_heads"),
        (writer.add_layer_norm_rms_eps, "rms_norm_eps"),
        (writer.add_rope_freq_base, "rope_theta"),
    ]:
        add(config[key])


def describe_tokenizer(writer: gguf.GGUFWriter, tokenizer: dict[str, Any]) -> None:
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    controls = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    kinds = [gguf.TokenType.CONTROL if it in controls else gguf.TokenType.NORMAL for it in tokens]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(kinds)
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_add_bos_token(False)


def add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    for name, tensor in sorted(safetensors.deserialize(file.read_bytes())):
        if tensor["dtype"] != "BF16":
            sys.exit(f"error: {name} is {tensor['dtype']}, and only BF16 can be converted")
        raw = numpy.frombuffer(tensor["data"], numpy.uint8)
        weights = gguf.dequantize(raw, gguf.GGMLQuantizationType.BF16).reshape(tensor["shape"])
        if name.endswith(("q_proj.weight", "k_proj.weight")):
            # Transformers rotates a head's first half against its second. llama.cpp rotates
            # neighbouring rows, so the halves are interleaved.
            rows = numpy.arange(len(weights)).reshape(-1, 2, head_size // 2)
            weights = weights[rows.transpose(0, 2, 1).ravel()]
        new_name = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(new_name, weights)
        else:
            writer.add_tensor(
                new_name, gguf.quantize(weights, QUANTIZATION), raw_dtype=QUANTIZATION
            )


def main(model: str, revision: str, download_folder: str, output: str) -> None:
    folder = Path(download_folder)
    download(model, revision, folder)
    config = json.loads((folder / "config.json").read_bytes())
    writer = gguf.GGUFWriter(output, "llama")
    describe_model(writer, config)
    describe_tokenizer(writer, json.loads((folder / "tokenizer.json").read_bytes()))
    add_weights(writer, config, folder / "model.safetensors")
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
