#!/usr/bin/env bash
# Installs the current releases of the gateways that the benchmark compares with, under .cache/.
set -euo pipefail
cd "$(dirname "$0")/../.."

python3 -m venv .cache/peers/litellm
.cache/peers/litellm/bin/pip install --upgrade 'litellm[proxy]'
npm install --prefix .cache/peers/portkey --ignore-scripts @portkey-ai/gateway@latest
ln -sfn "$(node scripts/programs.mjs nginx)" .cache/peers/nginx
