#!/usr/bin/env bash
# Installs the current releases of the gateways that the benchmark compares with, under .cache/.
set -euo pipefail
cd "$(dirname "$0")/../.."

python3 -m venv .cache/peers/litellm
.cache/peers/litellm/bin/pip install --upgrade 'litellm[proxy]'
python3 -m venv .cache/peers/smg
.cache/peers/smg/bin/pip install --upgrade smg
# Portkey 1.15 fails every stream with a later @hono/node-server.
npm install --prefix .cache/peers/portkey --ignore-scripts @portkey-ai/gateway@latest @hono/node-server@1.13.8
ln -sfn "$(node scripts/programs.mjs nginx)" .cache/peers/nginx
