interface LogData {
  name: string;
  text: string;
  note: string;
}

interface PageData {
  logs?: LogData[];
}
