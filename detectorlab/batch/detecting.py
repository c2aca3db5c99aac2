"""Detects in many pictures, videos and folders, and writes results, crops and drawings."""

import os
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, closing
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from detectorlab.batch.outputs import naming
from detectorlab.batch.outputs.saving import make_folder
from detectorlab.batch.reading.inputs import PathLike, Paths, as_paths, list_inputs, useful_jobs
from detectorlab.batch.reporting import formats
from detectorlab.batch.reporting.records import Tally, record_of
from detectorlab.batch.reporting.results_file import ResultsFile, check_not_an_input, open_results
from detectorlab.batch.reporting.resuming import Remainder, resume
from detectorlab.batch.results import Result
from detectorlab.errors import DetectorlabError, unknown
from detectorlab.executors import Executor, open_executor

if TYPE_CHECKING:
    from detectorlab.batch.crops_and_drawings import CropsAndDrawings
    from detectorlab.batch.detectors import DetectorChoice
    from detectorlab.batch.searching import Search

_FORMAT_BY_SUFFIX = {".jsonl": "jsonl", ".ndjson": "jsonl", ".csv": "csv", ".json": "coco"}


def detect(paths: Paths, detector: "DetectorChoice" = None, **options: Any) -> list[Result]:
    """A `Result` for each picture and frame in some files and folders. An unreadable input gives one with an `error`.

    `detector` is a name, a model file's path or a `Detector`. The options are those of the command: `min_size`,
    `max_size`, `threshold`, `angles`, `track`, `output`, `format`, `overwrite`, `resume`, `draw`, `crops`, `align`,
    `margin`, `crop_size`, `jobs` (1 unless given) and `cluster`. A resumed run returns only its new results.

        for result in detectorlab.detect("photos/", output="faces.jsonl", crops="faces/"):
            print(result.path, result.detections.boxes)  # (n, 4)
    """
    return list(detect_each(paths, detector, **options))


def detect_each(paths: Paths, detector: "DetectorChoice" = None, **options: Any) -> Generator[Result, None, None]:
    """As `detect`, but the work is done as the results are drawn, so a long video takes no more memory than a short.

    for result in detectorlab.detect_each("talk.mp4", track=True):
        print(result.time, result.detections.tracks)  # (n,)
    """
    return DetectJob(paths, detector, Options(**options)).results()


@dataclass(frozen=True)
class Options:
    """Each means what the command's option of that name does."""

    _: KW_ONLY
    min_size: float | None = None
    max_size: float | None = None
    threshold: float | None = None
    angles: Sequence[float] | None = None
    track: bool = False
    output: PathLike | None = None
    format: str | None = None
    overwrite: bool = False
    resume: bool = False
    draw: PathLike | None = None
    crops: PathLike | None = None
    align: bool = False
    margin: float | None = None
    crop_size: int | None = None
    jobs: int = 1
    cluster: str | None = None

    def __post_init__(self) -> None:
        if self.chosen_format not in formats.WRITERS:
            raise unknown("format", self.chosen_format, formats.WRITERS)
        if self.resume and (self.output is None or self.chosen_format != "jsonl"):
            raise DetectorlabError("--resume continues a JSON Lines file; give --format jsonl and -o FILE")
        if self.resume and self.overwrite:
            raise DetectorlabError("--resume keeps the file, and --overwrite replaces it; give one of them")
        if self.crops is None and (self.align or self.margin is not None or self.crop_size is not None):
            raise DetectorlabError("--align, --margin and --crop-size shape crops; give --crops DIR too")

    @property
    def chosen_format(self) -> str:
        by_suffix = _FORMAT_BY_SUFFIX.get(Path(self.output or "").suffix.lower(), "table")
        return self.format or ("jsonl" if self.resume else by_suffix)


class DetectJob:
    """Lists its inputs at once. The rest happens as `results` is drawn."""

    def __init__(self, paths: Paths, detector: "DetectorChoice", options: Options) -> None:
        self._paths, self._detector, self._options = as_paths(paths), detector, options
        self._folders = [Path(folder) for folder in (options.draw, options.crops) if folder is not None]
        real = [Path(os.path.realpath(folder)) for folder in self._folders]
        self._inputs = list_inputs(self._paths, lambda file: naming.is_output(file, real))
        self._left = Remainder(self._inputs)
        self.model = os.fspath(detector) if isinstance(detector, str | os.PathLike) else ""
        """The detector's name or path, if it was given by one."""
        if options.output is not None:
            check_not_an_input(Path(options.output), self._inputs, self.model)
        self.kept_earlier = False
        """Whether the output was left as it was, because no input could be read."""

    @property
    def inputs_left(self) -> int:
        return len(self._left.inputs)

    @property
    def tally(self) -> Tally:
        """Counts a resumed file's records too."""
        return self._left.tally

    def results(self, echo: Callable[[str], None] | None = None) -> Generator[Result, None, None]:
        """Each result, once it has been written. Without an output file, the text goes to `echo`."""
        options, inputs = self._options, self._inputs
        with ExitStack() as stack:
            # Before the slow imports, so that workers start up alongside.
            jobs = useful_jobs(options.jobs, inputs)
            executor = stack.enter_context(open_executor(jobs, options.cluster, processes=len(inputs) > 1))
            search, settings = self._search()
            pictures = self._pictures(search.detector.label)
            for folder in self._folders:
                make_folder(folder)
            file = None
            if options.output is not None:
                file = stack.enter_context(open_results(Path(options.output), options.resume, options.overwrite))
            if file and options.resume:
                self._left = self._resumed(file, search, settings)
            write = file.write if file else echo
            writer = stack.enter_context(closing(self._writer(search)))
            opening = writer.opening()  # Held back, so that a run which stops before any result leaves no trace.
            for result in stack.enter_context(closing(self._found(search, pictures, executor))):
                record = record_of(result, settings)
                self.tally.add(record)
                if write:
                    write(opening + writer.text(record))
                    opening = ""
                yield result
            if write:
                for text in writer.closing():
                    write(text)
            if file:
                self.kept_earlier = file.finish(keep_earlier=not self.tally.read and not options.overwrite)

    def _search(self) -> tuple["Search", str]:
        """With the digest of its settings."""
        from detectorlab.batch.detectors import loaded, settings_digest
        from detectorlab.batch.searching import Search

        options = self._options
        search = Search(loaded(self._detector, options.angles), options.min_size, options.max_size, options.threshold)
        if options.align and not search.detector.has_landmarks:
            raise DetectorlabError("--align needs landmarks, and this detector has none; choose another with -d")
        return search, settings_digest(self._detector, search, options.track)

    def _resumed(self, file: ResultsFile, search: "Search", settings: str) -> Remainder:
        from detectorlab.batch.reporting.rechecking import Recheck

        options, by_name = self._options, self._detector is None or bool(self.model)
        recheck = Recheck(file.name, search, settings, by_name, options.track)
        return resume(file, self._inputs, recheck, whole_videos=options.track or options.draw is not None)

    def _pictures(self, label: str) -> "CropsAndDrawings | None":
        if not self._folders:
            return None
        from detectorlab.batch.crops_and_drawings import CropsAndDrawings
        from detectorlab.batch.outputs.cropping import CropShape

        options = self._options
        draw, crops = ("" if folder is None else str(Path(folder)) for folder in (options.draw, options.crops))
        return CropsAndDrawings(draw, crops, CropShape(options.margin or 0, options.crop_size, options.align), label)

    def _writer(self, search: "Search") -> formats.Writer:
        from detectorlab.angles import Tilted
        from detectorlab.batch.reading.frames import has_frames

        options, detector = self._options, search.detector
        frames = options.chosen_format == "csv" and any(has_frames(one.path) for one in self._inputs)
        columns = formats.Columns(isinstance(detector, Tilted), frames, options.track, detector.label)
        return formats.WRITERS[options.chosen_format](columns)

    def _found(
        self, search: "Search", pictures: "CropsAndDrawings | None", executor: Executor
    ) -> Generator[Result, None, None]:
        from detectorlab.batch.searching import only_search, searched

        left, track = self._left, self._options.track
        sure = search.detector.sure if search.threshold is None else search.threshold
        stems = naming.Stems(self._inputs, self._paths, self._folders) if pictures else None
        inputs = map(stems.named, left.inputs) if stems else left.inputs
        step = pictures.of_picture if pictures else only_search
        with closing(searched(inputs, search, step, executor, left.first_frames, glances=track)) as found:
            for one, outcomes in found:
                if track:
                    from detectorlab.batch.tracking import tracked

                    outcomes = tracked(outcomes, sure)
                if pictures and stems:
                    first_frame = left.first_frames.get(one.name, 0)
                    earlier = stems.earlier_crops(Path(pictures.crops), one, first_frame) if pictures.crops else set()
                    yield from pictures.saved(one, outcomes, earlier)
                else:
                    yield from (outcome.result for outcome in outcomes)
