#!/usr/bin/env bash
# Runs a command as two ranks on two hosts: network namespaces, joined by a virtual cable. They end
# with this script. It exits with 77 where namespaces cannot be made.
set -euo pipefail
self=$(realpath "${BASH_SOURCE[0]}")

case ${1:-} in
  --as-ssh) # how mpirun starts its daemon on the other host
    while [ "$1" != 10.9.0.2 ]; do shift; done
    exec ip netns exec second unshare --uts sh -c "hostname second; ${*:2}"
    ;;
  --on-first-host)
    hostname first
    mount -t tmpfs none /run
    ip netns add second
    ip link add cable type veth peer name cable netns second
    ip address add 10.9.0.1/24 dev cable
    ip -n second address add 10.9.0.2/24 dev cable
    for link in lo cable; do
      ip link set $link up
      ip -n second link set $link up
    done
    exec mpirun --allow-run-as-root --host first,10.9.0.2 --mca plm_ssh_agent "$self --as-ssh" \
      --mca pml ob1 --mca btl tcp,self --bind-to none -x PATH -x ASAN_OPTIONS -n 2 "${@:2}"
    ;;
  *)
    PATH=$PATH:/usr/sbin
    isolated=(unshare --map-root-user --net --mount --uts)
    "${isolated[@]}" ip link add cable type veth || exit 77
    exec "${isolated[@]}" "$self" --on-first-host "$@"
    ;;
esac
