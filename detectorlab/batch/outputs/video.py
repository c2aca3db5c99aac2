"""Writes an MP4 that browsers play: H.264 with the source's timing, colour and sound, and nothing else of it."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorRange, VideoReformatter

from detectorlab.batch.outputs.saving import saving
from detectorlab.batch.outputs.sound import Sound
from detectorlab.batch.reading.containers import file_url, open_video
from detectorlab.batch.reading.inputs import Input
from detectorlab.batch.reading.video_frame import Film, VideoFrame
from detectorlab.core.boxes import Array
from detectorlab.errors import DetectorlabError

_TICK = Fraction(1, 120_000)  # Milliseconds, and a frame at each usual rate, are whole numbers of these.
# Without B-frames, MP4 states the right length at a variable rate too.
# With `mbtree` put back, this preset's files are as small as those of `veryfast`, in two thirds of the time.
_X264 = {"preset": "superfast", "crf": "20", "bf": "0", "x264-params": "mbtree=1:rc-lookahead=10"}
_BT709, _UNSPECIFIED, _BT601 = 1, 2, 6
_SRGB = (_BT601, _BT709, _BT709)
_YUV_MATRICES = (_BT709, _UNSPECIFIED, 4, 5, _BT601, 7, 9)  # Those that FFmpeg can convert RGB to.


class VideoWriter:
    def __init__(self, container: OutputContainer, first: VideoFrame) -> None:
        self._container = container
        film = first.film or Film(1 / first.duration, 0, _SRGB)
        self._lead_in = film.lead_in
        height, width = first.canvas.pixels.shape[:2]
        self._size = width, height
        rate = Fraction(film.rate).limit_denominator(1001)
        self._stream = container.add_stream("libx264", rate, _X264, time_base=_TICK)
        codec = self._stream.codec_context
        codec.width, codec.height = width + width % 2, height + height % 2  # Browsers' H.264 needs even sides.
        matrix, codec.color_primaries, codec.color_trc = film.colour
        codec.colorspace = matrix if matrix in _YUV_MATRICES else _BT601
        codec.color_range, codec.thread_type = ColorRange.MPEG, "AUTO"
        self._reformatter = VideoReformatter()
        self._durations: dict[int | None, int] = {}
        self.sound: Sound | None = None

    def add(self, frame: VideoFrame, pixels: Array) -> None:
        """Writes RGB `pixels` in the place of `frame`."""
        width, height = self._size
        if pixels.shape[:2] != (height, width):
            pixels = cv2.resize(pixels, self._size, interpolation=cv2.INTER_AREA)
        if width % 2 or height % 2:
            pixels = np.pad(pixels, ((0, height % 2), (0, width % 2), (0, 0)), "edge")
        rgb = av.VideoFrame.from_numpy_buffer(pixels, "rgb24")
        rgb.colorspace = self._stream.codec_context.colorspace  # The conversion's target inherits it.
        yuv = self._reformatter.reformat(rgb, format="yuv420p", dst_color_range=ColorRange.MPEG, threads=1)
        time = self._lead_in + (frame.time or 0)
        yuv.pts, yuv.time_base = round(time / _TICK), _TICK
        self._durations[yuv.pts] = round(frame.duration / _TICK)
        self._encode(yuv)
        if self.sound:
            self.sound.copy_until(time)

    def finish(self) -> None:
        self._encode(None)
        if self.sound:
            self.sound.finish()

    def _encode(self, frame: av.VideoFrame | None) -> None:
        for packet in self._stream.encode(frame):
            packet.duration = self._durations.pop(packet.pts)
            self._container.mux(packet)


@contextmanager
def writing_video(path: Path, one: Input, first: VideoFrame) -> Iterator[VideoWriter]:
    """The video appears at `path` only if the block finishes, and all of it was written."""
    with saving(path, one) as temporary, ExitStack() as stack:
        try:
            container = av.open(file_url(temporary), "w", "mp4", {"movflags": "+faststart"})
            stack.callback(_abandon, container)
            container.metadata["comment"] = one.mark
            writer = VideoWriter(container, first)
            if first.film:
                writer.sound = Sound(stack.enter_context(open_video(one.path)), container, one.path)
            yield writer
            writer.finish()
            container.close()
        except av.FFmpegError as error:
            raise DetectorlabError(f"cannot write {path}: {error.strerror}") from error


def _abandon(container: OutputContainer) -> None:
    with suppress(av.FFmpegError):  # The first failure is the one to report.
        container.close()
