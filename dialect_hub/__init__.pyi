from .app.serving import serve as serve
from .app.serving import space as space
from .errors import AudioError as AudioError
from .errors import DialectHubError as DialectHubError
from .evaluation.folds import SpeakerFolds as SpeakerFolds
from .features.base import Feature as Feature
from .identifier import DialectIdentifier as DialectIdentifier
from .inference.answers import Identification as Identification
from .inference.answers import Verification as Verification
from .inference.explanations import Explanation as Explanation
from .recognizers.recognizer import Recognizer as Recognizer
from .reporting.page import Report as Report
from .systems.ranges import Range as Range
from .workflows.evaluate import evaluate as evaluate
from .workflows.prepare import Preparation as Preparation
from .workflows.prepare import prepare as prepare
from .workflows.push import push as push
from .workflows.report import report as report
from .workflows.sweep import sweep as sweep
from .workflows.train import train as train
from .workflows.transcribe import transcribe as transcribe
from .workflows.tune import Tuning as Tuning
from .workflows.tune import tune as tune

__version__: str
