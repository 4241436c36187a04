# Shared by .ci/run and the suites in .ci/suites, each of which also runs on its own.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Downloads that outlive a checkout.
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/hwc
mkdir -p "$CACHE"

# need_packages NAME...: installs those of these Debian packages that are missing.
need_packages() {
  local missing=() sudo=()
  for package; do
    dpkg-query -W -f '${Status}' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# conda_rust VERSION [TARGET...]: prints the bin folder of conda-forge's build of that toolchain.
conda_rust() {
  local version=$1 prefix; shift
  prefix=$CACHE/rust-$version$(printf -- '-%s' "$@")
  local packages=("rust=$version" "rust-std-x86_64-unknown-linux-gnu=$version")
  for target; do packages+=("rust-std-$target=$version"); done
  [[ -x $prefix/bin/cargo ]] ||
    micromamba create -q -y -r "$CACHE/mamba" -p "$prefix" -c conda-forge --no-deps "${packages[@]}" >&2
  echo "$prefix/bin"
}
