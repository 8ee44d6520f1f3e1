import numpy as np

from facewire.codec.bitstream.parts import PartSyntax
from facewire.codec.bitstream.range_coder import RangeDecoder, RangeEncoder
from facewire.models.analysis.fitting import Fit
from facewire.models.analysis.habit_fit import HabitFit
from facewire.models.model import load_model


def test_a_habit_is_learnt_and_sent_once():
    model, random = load_model(), np.random.default_rng(0)
    fit, habit = HabitFit(model.head_warp, 200), np.zeros(model.head_warp.habit_shape)
    habit[0, 1], habit[2, 0], habit[-1, 3] = 3, -2, 1.5
    for _ in range(200):
        features = np.append(random.normal(0, 0.5, len(habit) - 1), 1)
        fit.add(features, Fit(features @ habit + random.normal(0, 0.1, habit.shape[1]), 100 * np.eye(habit.shape[1])))
    proposal = fit.propose(habit * 0, model.geometry_tables, 1.0)
    PartSyntax(model, None).code(writer := RangeEncoder(), proposal.habit)
    read = PartSyntax(model, None).code(RangeDecoder(writer.finish()))
    assert np.abs(read.change - habit).max() < 0.5 and abs(writer.bits - proposal.bits) < 8
    assert not fit.propose(read.change, model.geometry_tables, 1.0).habit.values.any()
