# yaml-language-server: $schema=./schema.json
#
# Qwen3.5 on vLLM, started as:
#   vllm serve Qwen/Qwen3.5-27B-FP8 --reasoning-parser qwen3 --enable-auto-tool-choice --tool-call-parser qwen3_coder

models:
  - name: qwen # what clients ask for
    stream_calls_after: 1s # a long tool call streams, so that an agent can show it being written
    deployments:
      - adapter: vllm
        url: ${VLLM_URL:-http://localhost:8000/v1}
        model: Qwen/Qwen3.5-27B-FP8 # the served name; the family is guessed from it
        api_key: ${VLLM_API_KEY:-} # vLLM's --api-key, if it has one
        extra_body: # defaults; a request's own values win
          top_k: 20
