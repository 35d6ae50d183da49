#!/usr/bin/env bash
# Unpacks litewitness from Debian unstable into the folder $1. Nothing is installed: apt gets
# lists and a cache of its own, and the mirror that this machine already uses.
set -euo pipefail

mirror=$(apt-get indextargets --format '$(REPO_URI)' 'Label: Debian' | sed -n 1p)
if [ -z "$mirror" ]; then
  echo "apt knows no Debian mirror; on Debian, run apt-get update first" >&2
  exit 1
fi

target=$(realpath "$1")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
mkdir -p lists/partial cache/archives/partial parts
touch status
echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror sid main" >sources.list
private=(
  -qq
  -o "Dir::State::lists=$scratch/lists"
  -o "Dir::State::status=$scratch/status"
  -o "Dir::Cache=$scratch/cache"
  -o "Dir::Etc::sourcelist=$scratch/sources.list"
  -o "Dir::Etc::sourceparts=$scratch/parts"
)
# Run as root, apt downloads as the user _apt.
chmod 755 .
mkdir -m 777 download
cd download
apt-get "${private[@]}" update
apt-get "${private[@]}" download torchwood
dpkg-deb -x torchwood_*.deb "$target"
