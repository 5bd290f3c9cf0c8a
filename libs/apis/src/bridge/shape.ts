import { Equals, IsNumber, IsOptional } from 'class-validator';
import { ChatSettingsShape } from '../chat/shape.js';

/** What the APIs that are translated into chat have in common. Their replies have room for one choice. */
export class BridgedShape extends ChatSettingsShape {
  @IsOptional() @Equals(1) override n?: number | null;
  @IsOptional() @IsNumber() temperature?: number | null;
  @IsOptional() @IsNumber() top_p?: number | null;
}
