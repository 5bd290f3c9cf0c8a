# yaml-language-server: $schema=./schema.json
#
# gpt-oss on TensorRT-LLM, started as:
#   trtllm-serve openai/gpt-oss-120b

models:
  - name: gpt-oss # what clients ask for
    family: gpt-oss # needed only if the served name does not give it away
    stream_calls_after: 1s # a long tool call streams, so that an agent can show it being written
    deployments:
      - adapter: trtllm
        url: ${TRTLLM_URL:-http://localhost:8000/v1}
        model: openai/gpt-oss-120b # the served name
        # The default for gpt-oss here. Telltale writes the prompt and reads the raw output, because the server's own
        # parser drops a call that it cannot read. `chat` uses the server's parser.
        transport: raw
        extra_body:
          reasoning_effort: medium # the server's default is low
