PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-opencv4 lint bench peers

demo: $(VENV)/base.installed
	$(BIN)/pomograde demo --out demo-out

test: $(VENV)/test.installed
	$(BIN)/pytest

# PlantCV installs OpenCV 4 over ours. These quick tests hold most of our calls to it.
OPENCV4 := $(abspath $(VENV))/opencv4
test-opencv4: $(VENV)/test.installed $(OPENCV4)/cv2
	PYTHONPATH=$(OPENCV4) $(BIN)/python -c "import cv2; assert cv2.__version__ == '4.11.0'"
	PYTHONPATH=$(OPENCV4) POMOGRADE_DATA= $(BIN)/pytest tests/imaging tests/segment tests/simulate \
		tests/measure/test_defects.py tests/measure/test_shape.py tests/measure/test_colour.py \
		tests/reports/test_pictures.py tests/reports/test_export.py tests/line/test_sources.py \
		tests/line/test_command.py::test_a_video_file_to_every_output

$(OPENCV4)/cv2: | $(BIN)/pip
	$(BIN)/pip install --quiet --no-deps --target $(OPENCV4) opencv-python-headless==4.11.0.86

lint: $(VENV)/lint.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/test.installed
	$(BIN)/python -m benchmarks

# The tools that `python -m benchmarks.peers` compares with, each in its own environment (7 GB).
PEERS ?= .peers
peers: $(PEERS)/plantcv/installed $(PEERS)/anomalib/installed

$(PEERS)/plantcv/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet plantcv==4.11.3 numpy==2.4.6 scikit-image==0.26.0 scipy==1.15.3
	touch $@

# Without its dependencies, OpenVINO comes without the package that sends telemetry.
$(PEERS)/anomalib/installed:
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/pip install --quiet anomalib==2.9.0 torch==2.14.1 torchvision==0.29.1 timm==1.1.0 \
		lightning==2.6.6 numpy==2.4.6 onnx==1.24.0 onnxscript==0.7.2
	$(@D)/bin/pip install --quiet --no-deps openvino==2026.5.1
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/base.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/%.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
