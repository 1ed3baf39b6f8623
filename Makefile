# Needs Rust, Python 3.11 or later and, for the tests, Node 20.19 or later. All else is installed
# under .longhaul/ and cdk/node_modules/ by the targets that use it.

.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
.NOTPARALLEL:

PYTHON ?= python3
#: PROFILE=release  run optimised binaries on the emulator
PROFILE ?= dev
#: TESTS=...  files or options for pytest, in test-emulator, test-dist and sandbox-test
TESTS ?=
#: WORKERS=8  how many of those tests run at once
WORKERS ?= 8
#: BENCH=...  options for bench: --only cold|one-call|emulated|simulated, --rounds N
BENCH ?=
#: ARCH=x86_64  the functions' processor on AWS (default: arm64, and both in dist)
DIST_ARCHS := $(or $(ARCH),arm64 x86_64)
ARCH ?= arm64
#: STACK=longhaul  the stack that deploy installs
STACK ?= longhaul
#: PARAMETERS='EnableCallbacks=true'  its other parameters
PARAMETERS ?=
#: ACCOUNT=123456789012  the account that sandbox-test may use
ACCOUNT ?=
#: MINUTES=65  lets it run the job of 65 minutes; 740 adds those of about 12 hours, and 2220 that of 37
MINUTES ?= 0
#: RELEASED_BINARIES=DIR  in test-upgrade, take the binaries of each release from DIR/<commit>
#: SEED=123  the first seed of test-new-seeds (default: from the hash of the commit's crates/)
SEED ?= $(shell echo $$((0x0$$(git rev-parse --verify HEAD:crates 2> /dev/null | cut -c 1-12))))

export PROFILE
export SAM_CLI_TELEMETRY := 0

VENV := .longhaul/venv
BIN := $(VENV)/bin
HARNESS := PYTHONPATH=scripts $(BIN)/python -m harness
PYTEST := $(BIN)/pytest --numprocesses $(WORKERS) --dist worksteal
WITH_CARGO_LAMBDA := PATH="$(CURDIR)/$(VENV)-lambda/bin:$$PATH"
CDK_PACKAGES := .longhaul/cdk-packaged
NODE_MODULES := cdk/node_modules/.package-lock.json
SIMULATE := cargo run --locked -p longhaul-simulation --profile simulation --bin simulate --
RELEASE := PYTHONPATH=scripts $(BIN)/python -m release
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))
SDK_MODULES := tests/differential/sdk/node_modules/.package-lock.json
BENCH_MODULES := bench/cdk-provider/node_modules/.package-lock.json
DIST_TESTS := tests/release/test_zips.py $(addprefix tests/emulator/test_,lifecycle.py transform.py drivers.py)

.PHONY: help demo up down test test-docs test-rust test-job-function test-handlers test-simulation test-cdk test-emulator \
	test-new-seeds test-planted-bugs simulate-million simulate-broken verify-broken bench-transform bench lint check-install binaries cdk lambda \
	dist test-dist test-upgrade deploy sandbox-test lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  %-18s %s\n", $$1, $$2 }' Makefile
	@echo; echo Variables:
	@awk -F '  ' '/^#: / { printf "  %-36s %s\n", substr($$1, 4), $$2 }' Makefile

demo: $(VENV)/installed binaries ## Show a long resource and a cancelled job on the emulator
	@$(HARNESS) demo

up: $(VENV)/installed binaries ## Start the emulator with the backend, and write .longhaul/env
	@$(HARNESS) up

down: $(VENV)/installed ## Stop that emulator
	@$(HARNESS) down

test: test-docs test-rust test-job-function test-handlers test-simulation test-new-seeds test-planted-bugs test-cdk test-emulator ## Run all tests that need no AWS account

test-docs: $(VENV)/installed ## The links in the Markdown files
	$(BIN)/pytest tests/docs

# Selecting by --workspace keeps one set of features, so the SDK is built once.
test-rust: ## Unit and property tests
	cargo test --locked --workspace --exclude longhaul-simulation

test-job-function: $(VENV)/installed ## The job function, against a scripted server
	$(BIN)/pytest tests/job_function

test-handlers: $(VENV)/installed $(NODE_MODULES) binaries ## longhaul test, init and types, on planted mistakes
	$(BIN)/pytest --numprocesses 2 tests/handlers

test-simulation: ## Seeded histories on a virtual clock
	cargo test --locked -p longhaul-simulation --profile simulation

test-new-seeds: ## Histories that nothing was mended against: each commit has its own
	$(SIMULATE) --from $(SEED) --seeds 1000
	$(SIMULATE) --from $(SEED) --seeds 1000 --jobs
	$(SIMULATE) --from $(SEED) --seeds 1000 --steps

test-planted-bugs: ## A few of simulate-broken's bugs
	$(PYTHON) tests/simulation/mutate.py --quick

test-cdk: $(NODE_MODULES) ## The construct, and the comparison with the CDK Provider's runtime
	npm --prefix cdk test
	node --test tests/differential/*.test.mjs

test-emulator: $(VENV)/installed binaries $(CDK_PACKAGES) $(SDK_MODULES) ## End-to-end tests on a fresh emulator
	$(HARNESS) emulated -- $(PYTEST) $(or $(TESTS),tests/harness tests/emulator tests/sandbox)

simulate-million: ## A million seeded histories
	$(SIMULATE) --seeds 1000000

simulate-broken: ## Break the lifecycle's rules in turn, and see the histories catch each
	$(PYTHON) tests/simulation/mutate.py

verify-broken: $(VENV)/installed binaries ## Plant faults in a backend, and see the checks of longhaul verify catch each
	$(BIN)/pytest tests/faults

bench-transform: ## Time and memory of the transform, up to the size limit
	cargo run --locked --profile simulation -p longhaul-template --example benchmark

bench: $(VENV)/installed $(NODE_MODULES) $(BENCH_MODULES) $(SDK_MODULES) ## Measure against the CDK Provider, AwsCustomResource and crhelper
	cargo build --locked --release -p longhaul-functions
	cargo build --locked -p longhaul-simulation --profile simulation --bin bench
	@PROFILE=release PYTHONPATH=scripts $(BIN)/python -m bench $(BENCH)

lint: $(VENV)/installed $(VENV)-checkov/installed $(NODE_MODULES) ## Every formatter and linter
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	$(BIN)/ruff format --check
	$(BIN)/ruff check
	$(BIN)/mypy
	for example in examples/*/; do \
		sources=$$(find $$example -name '*.py' -not -path '*/.*' -not -path '*/cdk.out/*' -not -path '*/node_modules/*'); \
		[ -z "$$sources" ] || $(BIN)/mypy $$sources || exit 1; \
	done
	npm --prefix cdk run lint
	$(BIN)/cfn-lint infra/template.yaml
	$(VENV)-checkov/bin/checkov --skip-download --quiet --compact --framework cloudformation --file infra/template.yaml

check-install: $(VENV)/installed dist/SHA256SUMS ## Install outside the checkout: the wheel, the CDK package, git and crates
	$(BIN)/pytest tests/release/test_wheel.py tests/release/test_cdk_deploy.py
	scripts/check-install.sh

binaries: ## Build the CLI and the functions for this machine
	cargo build --locked --workspace --bins --profile $(PROFILE)

cdk: $(CDK_PACKAGES) ## Build the construct's npm and Python packages, in cdk/dist

lambda: $(VENV)/installed $(VENV)-lambda/installed ## Build the functions for Lambda, and check their glibc
	cd functions && $(WITH_CARGO_LAMBDA) cargo lambda build --locked --release --$(subst _,-,$(ARCH))
	@$(HARNESS) glibc

# zig links the command for an old glibc, so that the wheel fits most Linux systems.
# Its build folder is its own, as maturin and cargo-lambda would each rebuild all that the other built.
WHEEL_OPTIONS := $(if $(filter Linux,$(shell uname -s)),--zig --compatibility manylinux2014)

dist: $(VENV)/installed $(VENV)-lambda/installed $(NODE_MODULES) ## Build a release in dist/: the backend, the wheel and the CDK packages
	$(if $(filter-out arm64 x86_64,$(DIST_ARCHS)),$(error ARCH must be arm64 or x86_64))
	cd functions && for arch in $(DIST_ARCHS); do \
		$(WITH_CARGO_LAMBDA) cargo lambda build --locked --release --$$(echo $$arch | tr _ -) \
			--output-format zip --lambda-dir "$(TARGET)/zips/$$arch" || exit 1; \
	done
	rm -rf dist
	$(RELEASE) backend $(foreach arch,$(DIST_ARCHS),"$(TARGET)/zips/$(arch)")
	cd crates/cli && LONGHAUL_BUNDLE="$(CURDIR)/dist/backend" $(WITH_CARGO_LAMBDA) \
		maturin build --release $(WHEEL_OPTIONS) --target-dir "$(TARGET)/wheel" --out "$(CURDIR)/dist"
	npm --prefix cdk run build
	$(RELEASE) cdk
	$(RELEASE) checksums

# The tests of a release take the one that is there.
dist/SHA256SUMS:
	$(MAKE) dist

test-dist: $(VENV)/installed binaries dist/SHA256SUMS ## Run the zips in dist/: this processor's on the emulator, the other's under qemu
	$(HARNESS) emulated --bundle dist/backend -- $(PYTEST) $(or $(TESTS),$(DIST_TESTS))

test-upgrade: $(VENV)/installed binaries ## Upgrade releases 0.1.0 and 0.2.0 in mid-operation (needs the git history)
	$(BIN)/pytest tests/release/test_upgrade.py

deploy: $(VENV)/installed $(VENV)-lambda/installed ## Build the backend, and deploy it to your AWS account with sam
	@# sam cannot pass --locked on to cargo.
	@cargo metadata --locked --format-version 1 > /dev/null
	$(WITH_CARGO_LAMBDA) $(BIN)/sam build --template-file infra/template.yaml --parameter-overrides Architecture=$(ARCH)
	@$(HARNESS) glibc
	$(BIN)/sam deploy --stack-name $(STACK) --resolve-s3 --capabilities CAPABILITY_IAM \
		$(if $(AWS_REGION),--region $(AWS_REGION)) \
		--no-fail-on-empty-changeset --parameter-overrides Architecture=$(ARCH) $(PARAMETERS)

SANDBOX_TESTS := tests/sandbox $(addprefix tests/emulator/test_,lifecycle.py transform.py drivers.py jobs.py holding.py)

sandbox-test: $(VENV)/installed ## Test in the AWS account that ACCOUNT names, then clean up
	@$(HARNESS) confirm --account '$(ACCOUNT)'
	$(MAKE) binaries lambda
	$(HARNESS) sandbox --account '$(ACCOUNT)' --architecture $(ARCH) -- \
		$(PYTEST) --minutes=$(MINUTES) $(or $(TESTS),$(SANDBOX_TESTS))

lock: ## Pin requirements/*.in again (needs uv)
	for name in dev checkov lambda; do \
		uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate \
			requirements/$$name.in --output-file requirements/$$name.txt || exit 1; \
	done

define install
@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Python 3.11 or later is needed: set PYTHON")'
$(PYTHON) -m venv --clear $(@D)
$(@D)/bin/pip install --quiet --disable-pip-version-check --no-deps --requirement $<
@touch $@
endef

$(VENV)/installed: requirements/dev.txt
	$(install)

$(VENV)-%/installed: requirements/%.txt
	$(install)

$(NODE_MODULES): cdk/package-lock.json
	npm ci --prefix cdk

$(SDK_MODULES): tests/differential/sdk/package-lock.json
	npm ci --prefix tests/differential/sdk

$(BENCH_MODULES): bench/cdk-provider/package-lock.json
	npm ci --prefix bench/cdk-provider

$(CDK_PACKAGES): $(NODE_MODULES) $(wildcard cdk/src/* cdk/tables/* cdk/package.json cdk/README.md crates/core/recipes/* \
		crates/core/src/job/*.txt crates/template/src/expand/*.txt)
	npm --prefix cdk run package
	@mkdir -p $(@D) && touch $@
