// What the Python package embeds for switches and line charts.

interface BlocksData {
  charts: Record<string, PanelData>;
  tables: Record<string, TableData>;
  /** In the order of the document. */
  switches: SwitchData[];
}

interface SwitchData {
  control: ControlData;
  showsControl: boolean;
  /** All but the default, which is in the document. */
  variants: (BlocksData & { value: string; html: string })[];
}

interface PageData {
  switches: SwitchData[];
}

interface ChartData {
  /** Axes that each have a log switch, with the ticks that they have when it is on. */
  logAxes?: Record<string, { usually: boolean; ticks: object }>;
}
