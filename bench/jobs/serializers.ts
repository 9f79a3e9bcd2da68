import { type Shares, type Variation, variedJob } from '../flows/beside-flume.ts';
import { fileRollSink, LARGE_BATCHES, type Properties, taildirSource } from '../flows/flume-config.ts';
import { interceptorKeys } from '../flows/route-to-files.ts';
import { encodedFiles, measureRate } from '../harness/destination.ts';
import type { Job } from '../harness/job.ts';
import type { Trial } from '../harness/trial.ts';
import { asAvro, lineOfVisit } from '../input/avro.ts';
import { accessLog } from '../input/lines.ts';
import type { Input } from '../input/store.ts';
import { avroReader, matching, type Reader, readGzip, readSequenceFile } from '../stores/readers.ts';

interface Format extends Variation, Pick<Job, 'name' | 'description'> {
  readonly read: Reader;
  readonly shares?: Shares;
  prepare?(input: Input): Promise<Input>;
}

const SHARES: Shares = { file: [1 / 2, 1 / 40], memory: [1 / 2, 1 / 2] };
/** Flume's hdfs sink hands each event to another thread, and manages about 30,000 a second. */
const HDFS_SHARES: Shares = { file: [1 / 4, 1 / 50], memory: [1 / 4, 1 / 20] };

/** One header that a batch shares, and one that differs for each event. */
const withHeaders = (trial: Trial, home: string): Properties => ({
  ...taildirSource(trial.inputDir, home, LARGE_BATCHES),
  byteOffsetHeader: 'true',
  ...interceptorKeys({ type: 'timestamp' }),
});

const fileRoll = (serializer: string) => (trial: Trial) => ({
  ...fileRollSink(trial.outputDir, LARGE_BATCHES),
  'sink.serializer': serializer,
});

const hdfs = (format: Properties) => (trial: Trial) => ({
  type: 'hdfs',
  'hdfs.path': `file://${trial.outputDir}`,
  'hdfs.useRawLocalFileSystem': 'true',
  'hdfs.batchSize': LARGE_BATCHES.batchSize,
  'hdfs.rollInterval': 0,
  'hdfs.rollSize': 0,
  'hdfs.rollCount': 0,
  ...format,
});

function formatJob({ read, prepare, shares = SHARES, ...job }: Format): Job {
  return variedJob({
    ...job,
    shares,
    toFiles: true,
    servesMetrics: true,
    async measure(trial, entrant) {
      const lines = trial.inputs.get(accessLog, trial.lines);
      trial.stage(prepare ? await prepare(lines) : lines);
      await entrant.start(trial);
      return measureRate(trial, encodedFiles(trial, read), lines.tally);
    },
  });
}

export const serializerJobs: readonly Job[] = [
  formatJob({
    name: 'header-and-text',
    description: 'tail with two headers, and the header_and_text serializer',
    source: withHeaders,
    sink: fileRoll('header_and_text'),
    read: matching(/^\{byteoffset=\d+, timestamp=\d+\} (.*)/),
  }),
  formatJob({
    name: 'avro-event',
    description: 'tail with two headers, and the avro_event serializer',
    source: withHeaders,
    sink: fileRoll('avro_event'),
    read: avroReader(({ body }: { body: Buffer }) => body),
  }),
  formatJob({
    name: 'avro-datum',
    description: "an Avro file from a spool directory, through the hdfs sink's Avro serializer, to the local disk",
    source: ({ inputDir }) => ({
      type: 'spooldir',
      spoolDir: inputDir,
      batchSize: LARGE_BATCHES.batchSize,
      deserializer: 'AVRO',
      'deserializer.schemaType': 'LITERAL',
    }),
    sink: hdfs({ 'hdfs.fileType': 'DataStream', serializer: 'org.apache.flume.sink.hdfs.AvroEventSerializer$Builder' }),
    prepare: asAvro,
    read: avroReader(lineOfVisit),
    shares: HDFS_SHARES,
  }),
  formatJob({
    name: 'sequence-file',
    description: 'an access log, through the hdfs sink, to a SequenceFile on the local disk',
    sink: hdfs({ 'hdfs.fileType': 'SequenceFile' }),
    read: readSequenceFile,
    shares: HDFS_SHARES,
  }),
  formatJob({
    name: 'gzip',
    description: 'an access log, through the hdfs sink, to a gzip file on the local disk',
    sink: hdfs({ 'hdfs.fileType': 'CompressedStream', 'hdfs.codeC': 'gzip' }),
    read: readGzip,
    shares: HDFS_SHARES,
  }),
];
