import numpy as np
import pytest

from pomograde.line import Recording
from pomograde.line.clean_views import keyframes_of
from pomograde.line.frame_processor import FrameProcessor
from pomograde.segment.detector import StarDistDetector
from pomograde.simulate.conveyor import Conveyor


@pytest.mark.parametrize(("views", "step_px"), [(6, 63), (6, 28), (3, 35)])
def test_a_fruit_has_its_views_and_the_frames_between_before_it_leaves(turns, views, step_px):
    processor = FrameProcessor(StarDistDetector(), keyframes_of, "belt", views)
    complete, left = {}, {}
    for frame in Recording(Conveyor.in_rows(turns[:2]).frames(step_px)):
        left |= {fruit.track: frame.number for fruit in processor.process(frame)}
        complete |= dict.fromkeys(processor.complete, frame.number)
    assert len(left) == 2
    for track, number in left.items():
        assert complete[track] < number
        keyframes = [frame.centre for frame in track.frames if frame.is_keyframe]
        assert keyframes == track.keyframe_centres
        # The rollers turn the fruit by 30° in 74 px.
        gaps_px = np.diff([frame.centre.real for frame in track.frames])
        assert 35 < gaps_px.min() <= gaps_px.max() < 115
        travels_px = [frame.thumbnail.travel_px for frame in track.frames[1:]]
        assert travels_px == pytest.approx(gaps_px, abs=1)
