# What the scripts of this folder share.

step() { printf '\n== %s (at %d s)\n' "$1" "$SECONDS"; }

debian_packages() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  dpkg -s "$@" &> /dev/null && return
  "${sudo[@]}" apt-get update -qq
  "${sudo[@]}" apt-get install -qq -y --no-install-recommends "$@"
}

# pytest runs on the best instruction set. This repeats the numerical tests on the CPU's other ones.
test_other_builds() { # the command that starts Python
  local others simd
  others=$("$1" -c 'import leastwise._core_baseline as core; print(*core.instruction_sets()[:-1], end="")')
  for simd in $others; do
    step "The numerical tests on $simd"
    LEASTWISE_SIMD=$simd "$1" -m pytest -m "numerical and not without_core"
  done
}
