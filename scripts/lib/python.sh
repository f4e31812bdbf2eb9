# shellcheck shell=bash
# The Python packages that the tests and the linter use.

readonly PYTHON_REQUIREMENTS=$ROOT/tests/python/requirements.txt
PYTHON_DIR=$CACHE/python-$(cksum <"$PYTHON_REQUIREMENTS" | cut -d ' ' -f 1)
readonly PYTHON_DIR

need_python_packages() {
    need python3-venv python3 -c 'import ensurepip'
}

python_download() {
    python3 -m venv "$PYTHON_DIR" && "$PYTHON_DIR/bin/pip" install --requirement "$PYTHON_REQUIREMENTS"
}

python_install() {
    cached "${PYTHON_DIR##*/}" "Confluent's serializers, moto and ruff" python_download
}
