"""Where a test and a puppet meet: the folder in $PUPPET_STAGE.

The test writes `lines.json`, with one line for each generation to come. The puppet adds to `heard.jsonl` what its
server asked of the engine.
"""

import json
import os
from dataclasses import dataclass
from pathlib import Path

STAGE = Path(os.environ["PUPPET_STAGE"])


@dataclass
class Take:
    """One generation: its tokens, and whether it ends in `stop`, `length`, `abort` or `error`."""

    tokens: list[int]
    finish: str


def next_take(tokenizer, prompt: list[int], limit: int | None, stop_tokens: set[int], grammar: str) -> Take:
    with (STAGE / "heard.jsonl").open("a") as heard:
        heard.write(json.dumps({"prompt": tokenizer.decode(prompt), "grammar": grammar}) + "\n")
    lines = json.loads((STAGE / "lines.json").read_text())
    (STAGE / "lines.json").write_text(json.dumps(lines[1:]))
    line = lines[0] if lines else {"text": "The script is over.", "fails": "error"}

    tokens = tokenizer.encode(line["text"], add_special_tokens=False)
    finish = line.get("fails", "stop")
    if finish == "stop" and not stop_tokens.intersection(tokens[-1:]):
        tokens.append(tokenizer.eos_token_id)
    return Take(tokens[:limit], "length") if limit and len(tokens) > limit else Take(tokens, finish)
