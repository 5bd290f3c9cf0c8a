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

interface TextReader {
  feed(text: string): void;
  end(): void;
}

/**
 * Cuts the body of a 200 into JSON frames: one for each event of a stream, or one for the whole. Its first character
 * tells which it is, since servers and proxies mislabel both.
 */
export function readFrames(sink: FrameSink): BodyReader {
  const decoder = new StringDecoder();
  let reader: TextReader | undefined;
  let isRecognised = false;
  const take = (data: string, eventName?: string): void => {
    isRecognised = true;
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
  return {
    feed(bytes) {
      // A byte order mark is trimmed too.
      const text = reader ? decoder.write(bytes) : decoder.write(bytes).trimStart();
      if (text) (reader ??= text.startsWith('{') ? wholeReader(take) : eventReader(take, sink)).feed(text);
    },
    end() {
      reader?.end();
      if (!isRecognised) {
        sink.unreadable(reader ? 'neither a JSON object nor an event that holds one' : 'an empty body');
      }
    },
  };
}

function eventReader(take: (data: string, eventName?: string) => void, sink: FrameSink): TextReader {
  const parser = createParser({
    maxBufferSize: MAX_HELD_CHARS,
    onEvent({ data, event }) {
      if (data.startsWith('[DONE]')) sink.done();
      else if (data !== '' && event !== 'ping') take(data, event);
    },
    onError({ type, field, value = '' }) {
      if (type === 'max-buffer-size-exceeded') sink.unreadable(`an event of more than ${MAX_HELD_CHARS} characters`);
      else if (field === 'error') take(value, 'error');
    },
  });
  return {
    feed: (text) => parser.feed(text),
    // A last event may lack its blank line.
    end: () => parser.feed('\n\n'),
  };
}

function wholeReader(take: (data: string) => void): TextReader {
  let whole = '';
  return { feed: (text) => void (whole += text), end: () => take(whole) };
}
