"""Convert a small test model to an F16 GGUF file, without torch: model_to_gguf.py MODEL OUT"""

import json
import sys
from pathlib import Path

import gguf
import numpy as np
from huggingface_hub import hf_hub_download

SLOT_TOKENS = 4096


def download(model, file):
    """By name, since a mirror's listing of a repository can fail."""
    return Path(hf_hub_download(model, file)).read_bytes()


def tensors(model):
    raw = download(model, "model.safetensors")
    data_start = 8 + int.from_bytes(raw[:8], "little")
    for name, entry in json.loads(raw[8:data_start]).items():
        if name != "__metadata__":
            start, end = (data_start + offset for offset in entry["data_offsets"])
            # NumPy has no bfloat16, which is the upper half of a float32.
            width, shift = {"BF16": ("<u2", 16), "F32": ("<u4", 0)}[entry["dtype"]]
            widened = np.frombuffer(raw[start:end], width).astype("<u4") << shift
            yield name, widened.view("<f4").reshape(entry["shape"])


def add_tensor(writer, names, name, tensor):
    stored = np.ascontiguousarray(tensor, "f2" if tensor.ndim == 2 else "f4")
    writer.add_tensor(names.get_name(name, try_suffixes=(".weight", ".bias")), stored)


def add_tokenizer(writer, model, config, pre_tokenizer):
    tokenizer = json.loads(download(model, "tokenizer.json"))
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    kinds = gguf.TokenType
    merges = tokenizer["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre(pre_tokenizer)
    writer.add_token_list(tokens)
    writer.add_token_types([kinds.CONTROL if t in special else kinds.NORMAL for t in tokens])
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in merges])
    writer.add_add_bos_token(False)
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])


def add_llama(writer, model, config):
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_chat_template(json.loads(download(model, "tokenizer_config.json"))["chat_template"])
    add_tokenizer(writer, model, config, "smollm")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, tensor in tensors(model):
        if count := heads.get(name.split(".")[-2]):
            # llama.cpp interleaves the two halves of each head for its rotary embedding.
            halves = tensor.reshape(count, 2, -1, tensor.shape[1])
            tensor = halves.swapaxes(1, 2).reshape(tensor.shape)
        add_tensor(writer, names, name, tensor)


def add_gpt2(writer, model, config):
    writer.add_block_count(config["n_layer"])
    writer.add_head_count(config["n_head"])
    writer.add_context_length(SLOT_TOKENS)
    writer.add_embedding_length(config["n_embd"])
    writer.add_feed_forward_length(4 * config["n_embd"])
    writer.add_layer_norm_eps(config["layer_norm_epsilon"])
    add_tokenizer(writer, model, config, "gpt-2")
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.GPT2, config["n_layer"])
    for name, tensor in tensors(model):
        if name.endswith(".attn.bias"):  # The causal mask, which llama.cpp makes itself.
            continue
        if name.endswith("wpe.weight"):
            # Its 1,024 positions are repeated to fill a slot. Past them it writes nonsense.
            tensor = np.resize(tensor, (SLOT_TOKENS, tensor.shape[1]))
        elif ".h." in name:  # GPT-2 stores its layers' matrices transposed.
            tensor = tensor.T
        add_tensor(writer, names, name, tensor)


def main(model, out):
    config = json.loads(download(model, "config.json"))
    architecture = config["model_type"]
    writer = gguf.GGUFWriter(out, architecture)
    {"llama": add_llama, "gpt2": add_gpt2}[architecture](writer, model, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
