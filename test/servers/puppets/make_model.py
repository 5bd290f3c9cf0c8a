"""Writes a model folder that has no weights: `make_model.py RANKS FOLDER END_TOKEN`.

Its vocabulary is gpt-oss's, made from the o200k ranks, with ChatML's markers after it.
"""

import sys

from tokenizers import AddedToken
from transformers import GenerationConfig, LlamaConfig, PreTrainedTokenizerFast
from transformers.convert_slow_tokenizer import TikTokenConverter

HARMONY = {200002: "return", 200003: "constrain", 200005: "channel", 200006: "start", 200007: "end"}
HARMONY |= {200008: "message", 200012: "call"}
CHATML = ["<|im_start|>", "<|im_end|>"]
# As in Qwen's vocabulary, these are single tokens that stay in decoded text.
TAGS = ["<think>", "</think>", "<tool_call>", "</tool_call>", "<tool_response>", "</tool_response>"]

ranks, folder, end_token = sys.argv[1:]
vocabulary = TikTokenConverter(vocab_file=ranks, extra_special_tokens=[]).converted()
harmony_ids = range(vocabulary.get_vocab_size(), max(HARMONY) + 1)
vocabulary.add_special_tokens([f"<|{HARMONY.get(id, f'reserved_{id}')}|>" for id in harmony_ids] + CHATML)
vocabulary.add_tokens([AddedToken(tag, normalized=False) for tag in TAGS])

tokenizer = PreTrainedTokenizerFast(tokenizer_object=vocabulary, eos_token=end_token)
tokenizer.save_pretrained(folder)
ends = {"bos_token_id": None, "eos_token_id": tokenizer.eos_token_id}
shape = {"hidden_size": 128, "intermediate_size": 128, "num_attention_heads": 2, "num_hidden_layers": 1}
LlamaConfig(
    architectures=["LlamaForCausalLM"], vocab_size=len(tokenizer), max_position_embeddings=32768, **shape, **ends
).save_pretrained(folder)
GenerationConfig(**ends).save_pretrained(folder)
