import { connect } from "../device.js";
import { button } from "./dom.js";
import { showProblem } from "./problem.js";

type Work = () => Promise<unknown>;

/** Shows a failure of `work` in `place`. If the GPU was lost, it offers to reconnect and `goOn`. */
export async function attempt(place: HTMLElement, work: Work, goOn = work): Promise<void> {
  try {
    await work();
    place.replaceChildren();
  } catch (error) {
    if (!(error instanceof Error && error.name === "DeviceLost")) return showProblem(place, error);
    const recover = (): void => {
      place.replaceChildren();
      void attempt(place, () => connect().then(goOn), goOn);
    };
    showProblem(
      place,
      "The GPU was lost. Your data and your last finished model are safe.",
      button("", recover, "Reconnect and go on"),
    );
  }
}

/** For views that follow typing: calls that come during `work` lead to just one more run of it. */
export function refresher(place: HTMLElement, work: Work): () => void {
  let isRunning = false;
  let isStale = false;
  const run = async (): Promise<void> => {
    isRunning = true;
    while (isStale) {
      isStale = false;
      await attempt(place, work);
    }
    isRunning = false;
  };
  return () => {
    isStale = true;
    if (!isRunning) void run();
  };
}
