import { patch, path } from "../lib/api.js";
import { button } from "./parts.js";
import { atOnce } from "./toast.js";

export function pauseButton({ dag_id: dagId, is_paused: paused }, kind) {
  const change = () => patch(path`/dags/${dagId}`, { is_paused: !paused });
  return button(
    paused ? "Unpause" : "Pause",
    atOnce(change, `${dagId} is ${paused ? "unpaused" : "paused"}.`),
    kind,
  );
}
