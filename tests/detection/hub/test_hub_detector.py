import json
import os
import shutil

import numpy as np
import pytest
import torch
import transformers as hub

import foreact
from foreact.core.boxes import iou_matrix
from foreact.core.errors import ForeactError
from foreact.core.frame import Frame
from foreact.core.progress import QUIET
from foreact.detection.hub.detector import HubDetector, hub_part, prominence
from tests.support.videos import SAMPLE, street

DETR = "facebook/detr-resnet-50"
LABELS = {"id2label": {0: "Person", 1: "dog"}}
SMALL = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 16, "decoder_ffn_dim": 16}


def yolos():
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    config = hub.YolosConfig(num_hidden_layers=1, initializer_range=0.5, **sizes, **LABELS)
    processor = hub.YolosImageProcessor(size={"shortest_edge": 256, "longest_edge": 320})
    network = hub.YolosForObjectDetection(config)
    for head in (network.class_labels_classifier, network.bbox_predictor):
        head.layers[-1].weight.data *= 0.02  # or every score and box is at an extreme
    return network, processor


def rt_detr():
    trunk = hub.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    config = hub.RTDetrConfig(
        backbone_config=trunk,
        encoder_in_channels=[8] * 3,
        decoder_in_channels=[32] * 3,
        encoder_hidden_dim=32,
        d_model=32,
        num_queries=20,
        initializer_bias_prior_prob=0.5,
        **SMALL,
        **LABELS,
    )
    network = hub.RTDetrForObjectDetection(config)
    for layer in network.modules():  # so that the picture reaches the output, and nothing ties
        if isinstance(layer, torch.nn.Conv2d):
            torch.nn.init.kaiming_normal_(layer.weight)
    return network, hub.RTDetrImageProcessor(size={"height": 256, "width": 320})


def save(make, folder):
    torch.manual_seed(0)
    network, processor = make()
    network.half().float().eval().save_pretrained(folder)
    processor.save_pretrained(folder)
    return network, processor


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    save(yolos, folder := tmp_path_factory.mktemp("yolos"))
    return folder


@pytest.mark.parametrize("make", [yolos, rt_detr])
def test_boxes_and_scores_are_those_of_transformers(make, tmp_path):
    network, processor = save(make, tmp_path)
    image = np.ascontiguousarray(street(1)[0][:256, :320])
    with torch.no_grad():
        output = network(processor(image, return_tensors="pt").pixel_values)
    theirs = processor.post_process_object_detection(output, 0.0, [(256, 320)])[0]
    best = int(theirs["scores"].argmax())
    label = LABELS["id2label"][int(theirs["labels"][best])].upper()

    ours = HubDetector(hub_part(str(tmp_path), label, QUIET), None, "cpu").step(Frame(0, 0, image))

    assert ours.scores[0] == pytest.approx(float(theirs["scores"][best]), abs=1e-3)
    box = theirs["boxes"][best].numpy().clip(0, [320, 256] * 2)
    assert ours.boxes[0] == pytest.approx(box, abs=0.5)


def test_detr_finds_the_people_and_the_van_that_are_in_the_street():
    image = street(1)[0]
    ours = [actor.box for actor in foreact.Stream().step(image, 0).actors]

    people = foreact.Stream(detector=DETR).step(image, 0).actors
    vans = foreact.Stream(detector=DETR, detector_class="truck").step(image, 0).actors

    assert iou_matrix(np.array(ours), np.array([a.box for a in people])).max(1).mean() > 0.5
    assert vans
    assert iou_matrix(np.array(ours), np.array([a.box for a in vans])).max() < 0.2
    assert all(actor.action is None for actor in vans)


def test_boxes_follow_the_picture_between_detections():
    image = street(1)[0]
    detector = HubDetector(hub_part(DETR, "person", QUIET), 480, "cpu")

    first = detector.step(Frame(0, 0, image))
    moved = detector.step(Frame(1, 0.04, np.roll(image, (-2, 5), (0, 1))))
    later = detector.step(Frame(2, 0.2, np.zeros_like(image)))

    assert np.median(moved.boxes - first.boxes, 0) == pytest.approx([5, -2, 5, -2], abs=0.3)
    assert (moved.scores == first.scores).all()
    assert later.scores.max(initial=0) < later.sure


def test_the_largest_sure_box_is_the_likeliest_actor():
    boxes = np.array([[0, 0, 10, 20], [0, 0, 40, 80], [0, 0, 100, 200]], float)

    acting = prominence(boxes, np.array([0.99, 0.99, 0.3]))

    assert acting == pytest.approx([0.495, 0.99, 0.474], abs=1e-3)
    assert prominence(boxes[:0], np.zeros(0)).shape == (0,)


def test_a_converted_detector_runs_without_pytorch_or_the_network(tiny, cli, tmp_path):
    hub_part(str(tiny), "dog", QUIET)
    options = ["--detector", tiny, "--detector-class", "dog", "--duration", 0.3, "--no-video"]
    env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}

    imports = cli("run", SAMPLE, *options, "--out", tmp_path / "run", env=env).stderr.split()

    assert "onnxruntime" in imports
    assert not {"torch", "huggingface_hub"} & set(imports)


def test_an_unknown_class_gets_the_nearest_name(tiny):
    with pytest.raises(ForeactError, match=r"has no class 'dogs'\. Did you mean 'dog'"):
        foreact.Stream(detector=str(tiny), detector_class="dogs")


def test_code_that_comes_with_a_model_is_not_run(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "custom")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    auto_map = {"AutoConfig": "own.Config", "AutoModelForObjectDetection": "own.Network"}
    (folder / "config.json").write_text(json.dumps({"model_type": "own", "auto_map": auto_map}))

    with pytest.raises(ForeactError, match="does not load as an object detector"):
        foreact.Stream(detector=str(folder))
    assert not (tmp_path / "ran").exists()


def test_pickled_weights_are_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "pickled")
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")

    with pytest.raises(ForeactError, match=r"no model\.safetensors here"):
        foreact.Stream(detector=str(folder))


def test_a_network_without_its_trained_head_is_refused(tiny, tmp_path):
    folder = shutil.copytree(tiny, tmp_path / "headless")
    yolos()[0].vit.save_pretrained(folder)

    with pytest.raises(ForeactError, match="its weights lack"):
        foreact.Stream(detector=str(folder))


@pytest.mark.parametrize(
    ("option", "value", "hub_id"),
    [("--detector", DETR, DETR), ("--actions", "waving", "microsoft/xclip-base-patch32")],
)
def test_without_a_network_the_error_says_what_to_fetch(option, value, hub_id, cli, tmp_path):
    empty = {name: str(tmp_path) for name in ("HF_HUB_CACHE", "FOREACT_CACHE")}
    env = os.environ | empty | {"HF_HUB_OFFLINE": "1"}

    done = cli("run", option, value, "--out", tmp_path / "run", env=env, ok=False)

    assert f"hf download {hub_id} config.json" in done.stderr
    assert not (tmp_path / "run").exists()
