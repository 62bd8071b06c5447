/** The base of all that the library throws. */
export class FusegradError extends Error {
  override name = "FusegradError";
}

/** Bad data, a bad file or a bad option: something that the caller can mend. */
export class InputError extends FusegradError {
  override name = "InputError";
}

/** A shape or type mistake in model code. The message starts with its file and line. */
export class TraceError extends InputError {
  override name = "TraceError";
}

/** A job that is too large for the device. */
export class LimitError extends InputError {
  override name = "LimitError";
}

/** The device failed at work that it had accepted. */
export class DeviceError extends FusegradError {
  override name = "DeviceError";
}

/** The GPU is gone, with all that it held. Call `init` again, and load the last checkpoint. */
export class DeviceLost extends DeviceError {
  override name = "DeviceLost";
}

/** Training reached a loss or a weight that is not finite. */
export class Diverged extends FusegradError {
  override name = "Diverged";
}
