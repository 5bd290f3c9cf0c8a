import { StringDecoder } from 'node:string_decoder';
import { createParser } from 'eventsource-parser';
import { type BackendError, type Fields, isFields, MAX_HELD_CHARS, parseJson } from '#core';
import { errorIn } from './backend-error.js';

export interface FrameSink {
  frame(frame: Fields): void;
  /** The stream says that it is over. */
  done(): void;
  /** The server reported an error inside its 200. */
  error(error: BackendError): void;
  /** `problem` completes the sentence "The server sent …". */
  unreadable(problem: string): void;
}

export interface BodyReader {
  feed(bytes: Buffer): void;
  end(): void;
}

/** Cuts the body of a 200 into JSON frames: one for each event of a stream, or one for the whole. */
export function readFrames(contentType: string, sink: FrameSink): BodyReader {
  const take = (data: string, eventName?: string): void => {
    const frame = parseJson(data);
    if (!isFields(frame)) {
      return eventName === 'error'
        ? sink.error({ status: 500, message: data })
        : sink.unreadable('data that is not a JSON object');
    }
    const error = errorIn(frame, eventName);
    if (error) sink.error(error);
    else sink.frame(frame);
  };
  return /event-stream/i.test(contentType) ? eventReader(take, sink) : wholeReader(take);
}

function eventReader(take: (data: string, eventName?: string) => void, sink: FrameSink): BodyReader {
  const decoder = new StringDecoder();
  const parser = createParser({
    maxBufferSize: MAX_HELD_CHARS,
    onEvent({ data, event }) {
      if (data.startsWith('[DONE]')) sink.done();
      else if (data !== '' && event !== 'ping') take(data, event);
    },
    onError({ type, field, value = '' }) {
      if (type === 'max-buffer-size-exceeded') sink.unreadable(`an event of more than ${MAX_HELD_CHARS} characters`);
      else if (field === 'error') take(value, 'error');
      // The parser takes a byte order mark for a part of the first field's name.
      else if (field === '\uFEFFdata') take(value);
    },
  });
  return {
    feed: (bytes) => parser.feed(decoder.write(bytes)),
    // A last event may lack its blank line.
    end: () => parser.feed('\n\n'),
  };
}

function wholeReader(take: (data: string) => void): BodyReader {
  const pieces: Buffer[] = [];
  return { feed: (bytes) => void pieces.push(bytes), end: () => take(Buffer.concat(pieces).toString()) };
}
