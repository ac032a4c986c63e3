#!/bin/sh
# Run a command in a network namespace that has only loopback, so that no client can reach its vendor.
set -eu
if [ "$(id -u)" -ne 0 ]; then
  set -- unshare --user --map-user="$(id -u)" --map-group="$(id -g)" "$@"  # back to oneself, once loopback is up
  as_root=--map-root-user
fi
exec unshare ${as_root:-} --net sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh "$@"
