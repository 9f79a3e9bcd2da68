import type { Job } from '../harness/job.ts';
import { avroJobs } from './avro.ts';
import { backlogJobs } from './backlog.ts';
import { delay } from './delay.ts';
import { exec } from './exec.ts';
import { hop, thriftHop } from './hop.ts';
import { httpSinkJobs } from './http-sink.ts';
import { idle } from './idle.ts';
import { interceptorJobs } from './interceptors.ts';
import { kafkaJobs } from './kafka.ts';
import { library } from './library.ts';
import { listeners } from './listeners.ts';
import { localSinkJobs } from './local-sinks.ts';
import { tailLongLines } from './long-lines.ts';
import { manyFiles } from './many-files.ts';
import { monitored } from './monitored.ts';
import { opensearch } from './opensearch.ts';
import { otherListeners } from './other-listeners.ts';
import { plugin } from './plugin.ts';
import { route } from './route.ts';
import { serializerJobs } from './serializers.ts';
import { tailShortLines } from './short-lines.ts';
import { smallMemory } from './small-memory.ts';
import { spillable } from './spillable.ts';
import { spooldir, spooldirSmallFiles } from './spooldir.ts';
import { startup } from './startup.ts';
import { storageJobs } from './storage.ts';
import { syslog } from './syslog.ts';
import { tail } from './tail.ts';
import { flowJobs } from './two-flows.ts';
import { untuned } from './untuned.ts';
import { chinese, manyHeaders } from './unusual-events.ts';

/** In the order of the report. */
export const jobs: readonly Job[] = [
  tail,
  syslog,
  route,
  hop,
  ...kafkaJobs,
  monitored,
  untuned,
  smallMemory,
  tailShortLines,
  tailLongLines,
  manyFiles,
  chinese,
  manyHeaders,
  ...flowJobs,
  library,
  ...avroJobs,
  ...listeners,
  ...otherListeners,
  ...interceptorJobs,
  ...storageJobs,
  spooldir,
  spooldirSmallFiles,
  exec,
  plugin,
  opensearch,
  ...serializerJobs,
  thriftHop,
  ...httpSinkJobs,
  ...localSinkJobs,
  spillable,
  ...backlogJobs,
  startup,
  delay,
  idle,
];
