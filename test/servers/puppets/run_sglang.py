"""SGLang's own server, given its own flags, with a puppet in place of its scheduler and detokenizer processes."""

import sys
import time
from array import array
from threading import Thread

import msgspec
import zmq
from transformers import AutoTokenizer
from transformers.utils import is_torchvision_available

from absent import stand_in_for
from stage import Take, next_take

# Transformers remembers the answer, and so will not take the stand-in for the real one.
is_torchvision_available()
stand_in_for("sgl_kernel", "soundfile", "torchvision", "sglang.srt.multimodal.exact_gpu_image_preprocess")

from sglang.srt.entrypoints.engine import Engine, SchedulerInitResult
from sglang.srt.entrypoints.http_server import launch_server
from sglang.srt.managers import io_struct
from sglang.srt.server_args import prepare_server_args

SECONDS_PER_TOKEN = 0.01
GRAMMARS = ("structural_tag", "json_schema", "ebnf", "regex")


def filled(message_type, **known):
    """A message with `None` wherever the puppet has nothing to say."""
    blanks = {field.name: None for field in msgspec.structs.fields(message_type) if field.required}
    return message_type(**(blanks | known))


class PuppetScheduler(Thread):
    def __init__(self, model_path: str, ports):
        super().__init__(daemon=True)
        self.tokenizer = AutoTokenizer.from_pretrained(model_path)
        self.ports = ports

    def run(self):
        inbox, outbox = (zmq.Context.instance().socket(kind) for kind in (zmq.PULL, zmq.PUSH))
        inbox.connect(self.ports.scheduler_input_ipc_name)
        outbox.connect(self.ports.tokenizer_ipc_name)
        while True:
            request = io_struct.sock_recv(inbox)
            if isinstance(request, io_struct.TokenizedGenerateReqInput):
                for step in self.steps(request, self.take_for(request)):
                    time.sleep(SECONDS_PER_TOKEN)
                    io_struct.sock_send(outbox, step)

    def take_for(self, request) -> Take:
        prompt, sampling = list(request.input_ids), request.sampling_params
        is_health_check = len(prompt) == 1
        if is_health_check:
            return Take([self.tokenizer.eos_token_id], "stop")
        grammar = "".join(getattr(sampling, name, None) or "" for name in GRAMMARS)
        stop_tokens = {self.tokenizer.eos_token_id, *(sampling.stop_token_ids or ())}
        return next_take(self.tokenizer, prompt, sampling.max_new_tokens, stop_tokens, grammar)

    def steps(self, request, take: Take):
        sampling = request.sampling_params
        none_of = dict.fromkeys(["cached_tokens", "retraction_count", "image_tokens", "audio_tokens", "video_tokens"], 0)
        stats = filled(io_struct.RequestOutputStats, prompt_tokens=len(request.input_ids), **none_of)
        for count, token in enumerate(take.tokens, start=1):
            is_last = count == len(take.tokens)
            is_trimmed = is_last and take.finish == "stop" and not sampling.no_stop_trim
            text = self.tokenizer.decode([token], skip_special_tokens=sampling.skip_special_tokens)
            yield filled(
                io_struct.BatchStrOutput,
                rids=[request.rid],
                output_strs=["" if is_trimmed else text],
                output_ids_flat=array("q", [token]),
                output_ids_offsets=[0, 1],
                finished_reasons=[finish_of(take) if is_last else None],
                completion_tokens=[count],
                reasoning_tokens=[0],
                request_stats=[stats],
            )


def finish_of(take: Take) -> dict:
    if take.finish == "stop":
        return {"type": "stop", "matched": take.tokens[-1]}
    if take.finish == "length":
        return {"type": "length", "length": len(take.tokens)}
    status = 500 if take.finish == "error" else None
    return {"type": "abort", "message": "The engine gave up.", "status_code": status, "err_type": None}


def start_puppet(server_args, ports, *_unused):
    PuppetScheduler(server_args.model_path, ports).start()
    longest = server_args.context_length - 1
    return SchedulerInitResult([{"max_req_len": longest, "max_req_input_len": longest - 5}]), []


if __name__ == "__main__":
    Engine._launch_scheduler_processes = start_puppet
    Engine._launch_detokenizer_subprocesses = lambda **_unused: ([], [])
    Engine._set_startup_time = lambda *_unused: None
    launch_server(prepare_server_args(sys.argv[1:]))
