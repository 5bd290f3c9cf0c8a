"""vLLM's own server, given its own flags, with a puppet where the engine's core would schedule and sample."""

import asyncio
from types import SimpleNamespace

from vllm.entrypoints.launchers.api_server.entry import main
from vllm.platforms.cpu import CpuPlatform
from vllm.v1.engine import EngineCoreOutput, EngineCoreOutputs, FinishReason
from vllm.v1.engine.core_client import EngineCoreClient

from stage import Take, next_take

# Without a pause, the server would merge a reply's tokens into one chunk.
SECONDS_PER_TOKEN = 0.01


class PuppetClient:
    """The part of `EngineCoreClient` that the API server uses."""

    def __init__(self, renderer, **_unused):
        self.engine_ranks_managed = [0]
        self.resources = SimpleNamespace(engine_dead=False, stop_requested=False)
        self.tokenizer = renderer.tokenizer
        self.steps = asyncio.Queue()
        self.speaking: dict[str, asyncio.Task] = {}

    async def add_request_async(self, request):
        sampling = request.sampling_params
        prompt = [int(token) for token in request.prompt_token_ids]
        grammar = str(sampling.structured_outputs or "")
        take = next_take(self.tokenizer, prompt, sampling.max_tokens, sampling.all_stop_token_ids, grammar)
        self.speaking[request.request_id] = asyncio.create_task(self.speak(request.request_id, take))

    async def speak(self, request_id: str, take: Take):
        outputs = [EngineCoreOutput(request_id, [token]) for token in take.tokens]
        outputs[-1].finish_reason = FinishReason[take.finish.upper()]
        if take.finish == "stop" and take.tokens[-1] != self.tokenizer.eos_token_id:
            outputs[-1].stop_reason = take.tokens[-1]
        for output in outputs:
            await asyncio.sleep(SECONDS_PER_TOKEN)
            await self.steps.put(EngineCoreOutputs(outputs=[output]))

    async def abort_requests_async(self, request_ids):
        for request_id in self.speaking.keys() & set(request_ids):
            self.speaking.pop(request_id).cancel()

    async def get_output_async(self):
        return await self.steps.get()

    async def get_supported_tasks_async(self):
        return ("generate",)

    async def reset_mm_cache_async(self):
        """There are no media."""

    def get_kv_cache_group_metadata(self):
        return []

    def get_kv_event_sources(self):
        return {}

    def shutdown(self, timeout=None):
        """There is no process to end."""


if __name__ == "__main__":
    # It would look for the CPU kernels, which the wheel lacks.
    CpuPlatform.check_and_update_config = classmethod(lambda _platform, _config: None)
    EngineCoreClient.make_async_mp_client = PuppetClient
    main()
