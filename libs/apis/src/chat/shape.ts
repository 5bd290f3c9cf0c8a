import { IsInt, IsObject, IsOptional, IsString } from 'class-validator';
import { GenerationShape } from '../choices/shape.js';

/** Chat's settings that the gateway reads. They can reach the chat form through any API, as unknown fields. */
export class ChatSettingsShape extends GenerationShape {
  @IsOptional()
  @IsInt()
  max_completion_tokens?: number | null;

  @IsOptional()
  @IsString()
  reasoning_effort?: string | null;

  @IsOptional()
  @IsObject()
  response_format?: object | null;

  @IsOptional()
  @IsObject()
  chat_template_kwargs?: object | null;
}
