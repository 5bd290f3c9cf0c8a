FROM node:24-slim AS build
WORKDIR /build
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts && mkdir state bin
RUN chmod +x dist/apps/cli/src/main.js && ln -s /node_modules/telltale-gateway/dist/apps/cli/src/main.js bin/telltale

FROM node:24-slim
ENV NODE_ENV=production
# Large buffers go back to the system when they are freed, and leave no holes in the heap of malloc.
ENV MALLOC_MMAP_THRESHOLD_=1048576
# From here, a plugin that is mounted anywhere can import telltale-gateway/plugin.
WORKDIR /node_modules/telltale-gateway
COPY --from=build /build/package.json ./
COPY --from=build /build/node_modules node_modules
COPY --from=build /build/dist dist
# This puts `telltale` on the PATH, for `docker exec` and `kubectl exec`.
COPY --from=build /build/bin /usr/local/bin
# Without Redis, keys, teams and usage are kept here. Mount a named volume, so that they outlive the container.
ENV XDG_STATE_HOME=/var/lib/telltale
COPY --from=build --chown=1000:1000 /build/state /var/lib/telltale
VOLUME /var/lib/telltale
# The user is a number, so that Kubernetes can tell that it is not root.
USER 1000:1000
EXPOSE 4000
# Node runs without a shell or npm, so that SIGTERM reaches Node and starts the drain.
# These flags work only at launch. The first caps the young generation, and the second makes full collections of a small heap rare.
ENTRYPOINT ["node", "--max-semi-space-size=16", "--initial-old-space-size=160", "/node_modules/telltale-gateway/dist/apps/cli/src/main.js"]
CMD ["serve", "--config", "/etc/telltale/config.yaml", "--host", "0.0.0.0"]
