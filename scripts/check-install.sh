#!/bin/sh
# Installs the CLI as its users do, from a git URL and from packaged crates, and runs each result
# outside the checkout. It takes the last commit. The first run builds the SDK: allow ten minutes.
set -eu

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 130' INT TERM
cd "$work"

# Both installs share one unoptimised build of the dependencies, and so do later runs.
export CARGO_TARGET_DIR="$checkout/target/check-install"
export CARGO_PROFILE_DEV_DEBUG=false
export CARGO_INCREMENTAL=0

cat > template.yaml <<'END'
Transform: Longhaul
Resources:
  Db:
    Type: Custom::Db
    Properties:
      ServiceToken: !ImportValue longhaul-ServiceToken
      Longhaul: {OnEvent: make-db, IsComplete: check-db, Timeouts: {Create: 8h}}
END

try() {
    "$1/bin/longhaul" --version
    "$1/bin/longhaul" check template.yaml
    "$1/bin/longhaul" expand template.yaml | grep -q 'AWS::CloudFormation::WaitCondition'
    "$1/bin/longhaul" completions bash | grep -q resume
    "$1/bin/longhaul" init "$1/project"
    "$1/bin/longhaul" test --yes --region us-east-1 "$1/project/template.yaml"
    # With no functions in it, it stops before it would send a request.
    AWS_EC2_METADATA_DISABLED=true AWS_CONFIG_FILE=/dev/null "$1/bin/longhaul" install \
        --region us-east-1 --endpoint-url http://127.0.0.1:9 2>&1 | grep -q -e '--from dist'
    echo "ok: installed from $1"
}

git clone --quiet "$checkout" clone
cargo install --debug --locked --root git --git "file://$work/clone" longhaul
try git

(cd clone && cargo package --target-dir ../target --locked --no-verify -p longhaul-core -p longhaul-engine -p longhaul-template -p longhaul)
rm -rf clone
mkdir unpacked
for crate in target/package/*.crate; do
    tar -xzf "$crate" -C unpacked
done
cli=$(echo "$work"/unpacked/longhaul-[0-9]*)

# The libraries come from their packages, where a release would take them from the registry.
cat > patch.toml <<END
[patch.crates-io]
longhaul-core = { path = "$(echo "$work"/unpacked/longhaul-core-*)" }
longhaul-engine = { path = "$(echo "$work"/unpacked/longhaul-engine-*)" }
longhaul-template = { path = "$(echo "$work"/unpacked/longhaul-template-*)" }
END
cargo update --config patch.toml --manifest-path "$cli/Cargo.toml" longhaul-core longhaul-engine longhaul-template
cargo install --config patch.toml --debug --locked --root crates --path "$cli"
try crates
