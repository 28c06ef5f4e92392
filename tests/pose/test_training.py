import numpy as np
import torch

from foreact.core.graph import Graph
from foreact.core.progress import QUIET
from foreact.data.dataset import Dataset
from foreact.data.footage import load_footage
from foreact.data.keypoints import read_poses
from foreact.learning.task import Run
from foreact.pose.config import PoseConfig
from foreact.pose.network import PoseNetwork
from foreact.pose.samples import Proposal
from foreact.pose.training import mean_oks, train_pose


def test_the_exported_graph_scores_what_training_validated(shared, tmp_path):
    dataset = Dataset(shared / "data/people")
    photos = load_footage(dataset, dataset.split("all").train[:30], 512, QUIET)
    poses, config = read_poses(dataset, photos), PoseConfig().changed({"steps": 2, "batch": 4})
    proposals = [Proposal(photos[0], np.array([0.0, 0, 40, 90]), 0)]
    torch.manual_seed(0)

    record = train_pose(PoseNetwork(), poses, poses, proposals, config, Run(tmp_path), tmp_path)

    graph = Graph(tmp_path / "pose.onnx", None)
    assert abs(mean_oks(lambda crop: graph(crop)[0], poses) - record.validation["oks"]) < 1
