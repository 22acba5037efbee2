"""The 3-D view. Its script is sent to the browser only when an instance is created."""

import param

from ridgeci_app.plots.volume import BUFFER_LAYERS, VOLUME_SCRIPTS
from ridgeci_app.widgets.base import ScriptWidget


class VolumeWidget(ScriptWidget):
    """A rotatable WebGL view. A message has either a clicked `position` or the `camera` angles.

    Each of `BUFFER_LAYERS` is a parameter that holds the result of `plots.volume.encode_layer`.
    """

    scene = param.Dict({}, doc="The result of `plots.volume.build_scene`.")
    help_text = param.String("Drag to turn · scroll to zoom · click a filament or wall to cut there")
    layer_names = param.List(list(BUFFER_LAYERS))
    vars().update({name: param.Bytes() for name in BUFFER_LAYERS})
    SCRIPTS = (*VOLUME_SCRIPTS, "volume-widget.js")
    CSS = (*ScriptWidget.CSS, "volume.css")

    def send_key(self, key: str) -> None:
        """Move the camera as a key press in the view does.

        Parameters
        ----------
        key : str
            An arrow key's name, "+", "-" or "0".
        """
        self.send_message(key)
