# yaml-language-server: $schema=./schema.json
#
# Qwen3 on LocalAI, started as:
#   local-ai run qwen3-8b

models:
  - name: qwen # what clients ask for
    stream_calls_after: 1s # a long tool call streams, so that an agent can show it being written
    deployments:
      - adapter: localai
        url: ${LOCALAI_URL:-http://localhost:8080/v1}
        model: qwen3-8b # the name in LocalAI's model YAML
        # The default. Responses clients are served from LocalAI's chat route too, which loses less than its own
        # Responses route. `responses` uses that route, with the input rephrased so that it is read.
        transport: chat
    timeouts:
      first_token: 10m # the first request loads the model
